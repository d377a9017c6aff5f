/* The loops over a table's rows. They are compiled apart, in a fraction of the time that the layers take. */
#include "lazy_updates.h"
#include "rows.h"
#include "sparse_sums.h"
