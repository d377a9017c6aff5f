/* Sharing a call's work with XLA's threads. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "frames.h"
#include "vectors.h"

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
    prefer_huge_pages(call);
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
