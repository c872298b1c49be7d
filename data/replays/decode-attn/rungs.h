// The kernel is a ladder of ideas. GGML_DECODE_RUNGS=n in the environment switches on those up to n,
// and -1 leaves everything to ggml's own code. The default is all of them.
//
// Each idea's lines stand between "// rung n" and "// end", where the notebook finds them.

#pragma once

#include <cstdlib>

namespace decode_attn {

enum Rung {
    WHOLE_VECTORS,  // a vector of scores at a time, and the next block prefetched
    BLOCK_SOFTMAX,  // one softmax update for each block of cells
    SHARED_LOADS,   // one load of K and V for the heads of a group
    SKIP_HIDDEN,    // no work on cells that the mask hides
    SPLIT_CACHE,    // the threads share out a long cache, and not the heads
    SMALL_BATCHES,  // several tokens or sequences, each of which skips by itself
    MATRICES,       // many queries, as of a prompt, go through a block together
};

inline const int top_rung = getenv("GGML_DECODE_RUNGS") ? atoi(getenv("GGML_DECODE_RUNGS")) : MATRICES;

inline bool has(Rung rung) { return rung <= top_rung; }

}  // namespace decode_attn
