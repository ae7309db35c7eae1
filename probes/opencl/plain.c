/* Wrappers that only time a call and note its error. */
#include "probes/opencl/layer.h"

typedef void context_notify_fn(const char *, const void *, size_t, void *);
typedef void context_end_fn(cl_context, void *);
typedef void event_notify_fn(cl_event, cl_int, void *);
typedef void memory_notify_fn(cl_mem, void *);
typedef void program_notify_fn(cl_program, void *);
typedef void svm_free_fn(cl_command_queue, cl_uint, void **, void *);

/* EACH(f, A, B, C) is f(A, p3), f(B, p2), f(C, p1). */
#define EACH(f, ...) PICK(__VA_ARGS__, E9, E8, E7, E6, E5, E4, E3, E2, E1, )(f, __VA_ARGS__)
#define PICK(t1, t2, t3, t4, t5, t6, t7, t8, t9, chosen, ...) chosen
#define E1(f, type) f(type, p1)
#define E2(f, type, ...) f(type, p2), E1(f, __VA_ARGS__)
#define E3(f, type, ...) f(type, p3), E2(f, __VA_ARGS__)
#define E4(f, type, ...) f(type, p4), E3(f, __VA_ARGS__)
#define E5(f, type, ...) f(type, p5), E4(f, __VA_ARGS__)
#define E6(f, type, ...) f(type, p6), E5(f, __VA_ARGS__)
#define E7(f, type, ...) f(type, p7), E6(f, __VA_ARGS__)
#define E8(f, type, ...) f(type, p8), E7(f, __VA_ARGS__)
#define E9(f, type, ...) f(type, p9), E8(f, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

#define STATUS(function, ...)                                              \
    static cl_int wrap_##function(EACH(PARAMETER, __VA_ARGS__))            \
    {                                                                      \
        struct call call = call_begin(#function);                          \
                                                                           \
        return call_end(call, next.function(EACH(ARGUMENT, __VA_ARGS__))); \
    }

#define OBJECT(type, function, ...)                                                     \
    static type wrap_##function(EACH(PARAMETER, __VA_ARGS__), cl_int *error)            \
    {                                                                                   \
        struct call call = call_begin(#function);                                       \
        cl_int own = CL_SUCCESS;                                                        \
        type object = next.function(EACH(ARGUMENT, __VA_ARGS__), error ? error : &own); \
                                                                                        \
        call_end(call, error ? *error : own);                                           \
        return object;                                                                  \
    }

#define POINTER(function, ...)                                      \
    static void *wrap_##function(EACH(PARAMETER, __VA_ARGS__))      \
    {                                                               \
        struct call call = call_begin(#function);                   \
        void *pointer = next.function(EACH(ARGUMENT, __VA_ARGS__)); \
                                                                    \
        call_end(call, CL_SUCCESS);                                 \
        return pointer;                                             \
    }

#include "probes/opencl/plain_calls.h"

static cl_int wrap_clUnloadCompiler(void)
{
    struct call call = call_begin("clUnloadCompiler");

    return call_end(call, next.clUnloadCompiler());
}

static void wrap_clSVMFree(cl_context context, void *memory)
{
    struct call call = call_begin("clSVMFree");

    next.clSVMFree(context, memory);
    call_end(call, CL_SUCCESS);
}

#undef STATUS
#undef OBJECT
#undef POINTER
#define STATUS(function, ...) WRAP(table, function);
#define OBJECT(type, function, ...) WRAP(table, function);
#define POINTER(function, ...) WRAP(table, function);

void wrap_plain_calls(cl_icd_dispatch *table)
{
#include "probes/opencl/plain_calls.h"
    WRAP(table, clUnloadCompiler);
    WRAP(table, clSVMFree);
}
