/* The layers, which are compiled together. */
#include "gru.h"
#include "lstm.h"
#include "maxima.h"
#include "moves.h"
#include "norms.h"
#include "padding.h"
#include "pairs.h"
#include "planes.h"
#include "sums.h"

const int gluonjax_lanes = LANES;
