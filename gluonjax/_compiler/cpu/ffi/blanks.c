/* Arrays that are never written, and so cost no time. Compiled programs take them for their memory. */
#include "frames.h"

XLA_FFI_Error *gluonjax_blanks(XLA_FFI_CallFrame *call) {
    if (!told_version(call)) prefer_huge_pages(call);
    return NULL;
}
