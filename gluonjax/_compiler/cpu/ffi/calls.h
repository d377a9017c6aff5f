/* Being called by XLA, and sharing the work with its threads. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "vectors.h"

#include "xla/ffi/api/c_api.h"

INLINE const float *operand(XLA_FFI_CallFrame *call, int at) {
    return ((XLA_FFI_Buffer *)call->args.args[at])->data;
}
INLINE float *result(XLA_FFI_CallFrame *call, int at) {
    return ((XLA_FFI_Buffer *)call->rets.rets[at])->data;
}

/* Each attribute is an array, and XLA sorts them by name. */
INLINE const void *attribute(XLA_FFI_CallFrame *call, int at) {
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

static XLA_FFI_Error *out_of_memory(XLA_FFI_CallFrame *call) {
    XLA_FFI_Error_Create_Args error = {
        XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, "Out of memory.", XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
    };
    return call->api->XLA_FFI_Error_Create(&error);
}

static int has_failed(XLA_FFI_CallFrame *call, XLA_FFI_Error *error) {
    XLA_FFI_Error_Destroy_Args destroy = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error};
    if (error) call->api->XLA_FFI_Error_Destroy(&destroy);
    return error != NULL;
}

static int64_t threads_of(XLA_FFI_CallFrame *call) {
    int64_t count = 0;
    XLA_FFI_ThreadPool_NumThreads_Args pool = {
        XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, NULL, call->ctx, &count
    };
    return has_failed(call, call->api->XLA_FFI_ThreadPool_NumThreads(&pool)) || count < 1 ? 1 : count;
}

typedef void Task(const void *context, int64_t number);

/* A thread starts on a share of its own, so that from one layer to the next its data stays in its cache. */
typedef struct {
    char apart[64]; /* An aligned block would do too, but allocating one takes a lock. */
    _Atomic int64_t next;
    int64_t end;
} Share;

/* A helper may arrive after the call has returned. So a job is on the heap, and its last holder frees it. */
typedef struct {
    Task *task;
    const void *context;
    int64_t threads;
    _Atomic int64_t helpers, holders, unfinished;
    Share shares[];
} Job;

enum { FLUSH_SUBNORMALS = 0x8040, SPINS = 2000 };

static void take_tasks(Job *job, int64_t own) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_SUBNORMALS); /* as XLA does, and whichever thread this is */
    int64_t done = 0;
    for (int64_t at = own; at < own + job->threads; at++) {
        Share *share = &job->shares[at % job->threads];
        for (int64_t number; (number = share->next++) < share->end; done++) job->task(job->context, number);
    }
    _mm_setcsr(mode);
    job->unfinished -= done;
}

static void let_go(Job *job) {
    if (--job->holders == 0) free(job);
}

static void help(void *job) {
    take_tasks(job, ++((Job *)job)->helpers);
    let_go(job);
}

/* Run all tasks, on up to `threads` threads. Each writes its own results, so their order changes nothing. */
static XLA_FFI_Error *run_tasks(
    XLA_FFI_CallFrame *call, Task *task, const void *context, int64_t count, int64_t threads
) {
    threads = least(least(threads, threads_of(call)), count);
    Job *job = malloc(sizeof(Job) + threads * sizeof(Share));
    if (!job) return out_of_memory(call);
    *job =
        (Job){.task = task, .context = context, .threads = threads, .holders = threads, .unfinished = count};
    for (int64_t at = 0; at < threads; at++)
        job->shares[at] = (Share){.next = count * at / threads, .end = count * (at + 1) / threads};
    for (int64_t at = 1; at < threads; at++) {
        XLA_FFI_ThreadPool_Schedule_Args helper = {
            XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE, NULL, call->ctx, help, job
        };
        if (has_failed(call, call->api->XLA_FFI_ThreadPool_Schedule(&helper))) job->holders--;
    }
    take_tasks(job, 0);
    /* What is left is already running on other threads, so this cannot wait for ever. */
    for (int64_t spins = 0; job->unfinished; spins++) spins < SPINS ? _mm_pause() : (void)sched_yield();
    let_go(job);
    return NULL;
}
