/* The one file that is compiled. */
#include "moves.h"
#include "sums.h"

const int gluonjax_lanes = LANES;
