/* What XLA hands to a function that it calls. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>

#include "xla/ffi/api/c_api.h"

static inline const float *operand(XLA_FFI_CallFrame *call, int at) {
    return ((XLA_FFI_Buffer *)call->args.args[at])->data;
}
static inline float *result(XLA_FFI_CallFrame *call, int at) {
    return ((XLA_FFI_Buffer *)call->rets.rets[at])->data;
}

/* Each attribute is an array, and XLA sorts them by name. */
static inline const void *attribute(XLA_FFI_CallFrame *call, int at) {
    return ((XLA_FFI_Array *)call->attrs.attrs[at])->data;
}

/* Before the first real call, XLA asks which version of its interface a function was compiled for. */
static int told_version(XLA_FFI_CallFrame *call) {
    XLA_FFI_Metadata_Extension *question = (XLA_FFI_Metadata_Extension *)call->extension_start;
    if (!question || question->extension_base.type != XLA_FFI_Extension_Metadata) return 0;
    XLA_FFI_Metadata *answer = question->metadata;
    answer->api_version =
        (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    answer->traits = 0;
    return 1;
}

enum { HUGE_PAGE = 2 << 20 };

/* Large scratch memory is mapped afresh in every call, and small pages would each fault. Linux may refuse. */
static void prefer_huge_pages(XLA_FFI_CallFrame *call) {
    for (int64_t at = 0; at < call->rets.size; at++) {
        XLA_FFI_Buffer *buffer = call->rets.rets[at];
        uintptr_t start = (uintptr_t)buffer->data, bytes = sizeof(float);
        for (int64_t axis = 0; axis < buffer->rank; axis++) bytes *= buffer->dims[axis];
        uintptr_t first = (start + HUGE_PAGE - 1) & -HUGE_PAGE, end = (start + bytes) & -HUGE_PAGE;
        if (bytes >= 2 * HUGE_PAGE) madvise((void *)first, end - first, MADV_HUGEPAGE);
    }
}
