// The JavaScript interpreter that runs in the sandbox. It gives runtime.js the few things that JavaScript cannot do.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "json.h"

// MAX_STACK ends deep recursion with an exception, before a runtime's own stack is full.
enum { MAX_STACK = 256 << 10, CHUNK = 64 << 10 };

static const char runtime_source[] = {
#embed "runtime.js" suffix(, 0)
};

static const char yaml_source[] = {
#embed "js-yaml.min.js" suffix(, 0)
};

static const char yaml_set_up_source[] = {
#embed "yaml.js" suffix(, 0)
};

static const char state_source[] = {
#embed "state.js" suffix(, 0)
};

static buffer line, replies;

static void write_all(int stream, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t n = write(stream, bytes, length);
        if (n <= 0) abort();
        bytes += n;
        length -= (size_t)n;
    }
}

static void flush_replies(void) {
    write_all(STDOUT_FILENO, replies.bytes, replies.length);
    replies.length = 0;
}

#define HOST_FUNCTION(name) \
    static JSValue name(JSContext *ctx, [[maybe_unused]] JSValueConst self, [[maybe_unused]] int argc, [[maybe_unused]] JSValueConst *argv)

// read() returns the next line's value, or undefined at the end. kx never hands over more than a line at a time.
HOST_FUNCTION(host_read) {
    line.length = 0;
    do {
        buffer_reserve(&line, CHUNK);
        ssize_t n = read(STDIN_FILENO, line.bytes + line.length, CHUNK);
        if (n <= 0) return JS_UNDEFINED;
        line.length += (size_t)n;
    } while (line.bytes[line.length - 1] != '\n');
    line.bytes[--line.length] = 0;
    return json_decode(ctx, line.bytes);
}

static bool repeats_line(const char *reply, size_t length) {
    static const char opening[] = "{\"objects\":[";
    size_t start = strlen(opening);
    return length == start + line.length + strlen("]}") && memcmp(reply, opening, start) == 0 &&
           memcmp(reply + start, line.bytes, line.length) == 0;
}

// reply(value, convert) writes a line. One that only repeats the object becomes {}.
HOST_FUNCTION(host_reply) {
    size_t start = replies.length;
    if (!json_encode(ctx, &replies, argv[0], argv[1])) {
        replies.length = start;
        return JS_EXCEPTION;
    }
    if (repeats_line(replies.bytes + start, replies.length - start)) {
        replies.length = start;
        buffer_append(&replies, "{}", 2);
    }
    buffer_append(&replies, "\n", 1);
    if (replies.length > CHUNK) flush_replies();
    return JS_UNDEFINED;
}

// log(text) writes to stderr.
HOST_FUNCTION(host_log) {
    size_t length;
    const char *text = JS_ToCStringLen(ctx, &length, argv[0]);
    if (!text) return JS_EXCEPTION;
    write_all(STDERR_FILENO, text, length);
    JS_FreeCString(ctx, text);
    return JS_UNDEFINED;
}

// decode(text) takes only valid JSON.
HOST_FUNCTION(host_decode) {
    const char *text = JS_ToCString(ctx, argv[0]);
    if (!text) return JS_EXCEPTION;
    JSValue value = json_decode(ctx, text);
    JS_FreeCString(ctx, text);
    return value;
}

// encode(value, convert) returns JSON.
HOST_FUNCTION(host_encode) {
    buffer out = {};
    JSValue text = json_encode(ctx, &out, argv[0], argv[1]) ? JS_NewStringLen(ctx, out.bytes, out.length) : JS_EXCEPTION;
    free(out.bytes);
    return text;
}

// clone(value) is structuredClone.
HOST_FUNCTION(host_clone) {
    size_t length;
    uint8_t *bytes = JS_WriteObject(ctx, &length, argv[0], JS_WRITE_OBJ_REFERENCE);
    if (!bytes) return JS_EXCEPTION;
    JSValue copy = JS_ReadObject(ctx, bytes, length, JS_READ_OBJ_REFERENCE);
    js_free(ctx, bytes);
    return copy;
}

// evaluate(code) runs the script's bundle, under the name that kx looks for in messages.
HOST_FUNCTION(host_evaluate) {
    size_t length;
    const char *code = JS_ToCStringLen(ctx, &length, argv[0]);
    if (!code) return JS_EXCEPTION;
    JSValue value = JS_Eval(ctx, code, length, "kx-bundle", JS_EVAL_TYPE_GLOBAL);
    JS_FreeCString(ctx, code);
    return value;
}

// yamlSources() returns the code of js-yaml and of yaml.js, which few scripts need.
HOST_FUNCTION(host_yaml_sources) {
    JSValue sources[] = {JS_NewString(ctx, yaml_source), JS_NewString(ctx, yaml_set_up_source)};
    return JS_NewArrayFrom(ctx, 2, sources);
}

// stateSource() returns the code of state.js, which only a large input needs.
HOST_FUNCTION(host_state_source) { return JS_NewString(ctx, state_source); }

// random() is Math.random, from the sandbox's random bytes.
HOST_FUNCTION(host_random) {
    uint64_t bits;
    if (getentropy(&bits, sizeof bits) != 0) abort();
    return JS_NewFloat64(ctx, (double)(bits >> 11) * 0x1p-53);
}

static JSValue rejection_listener;

static void track_rejection(JSContext *ctx, JSValueConst promise, JSValueConst reason, bool handled, [[maybe_unused]] void *opaque) {
    JSValueConst arguments[] = {promise, reason, JS_NewBool(ctx, handled)};
    JS_FreeValue(ctx, JS_Call(ctx, rejection_listener, JS_UNDEFINED, 3, arguments));
}

// onRejection(listener) calls listener(promise, reason, handled) when a promise fails with no handler, and again if it
// gets one.
HOST_FUNCTION(host_on_rejection) {
    rejection_listener = JS_DupValue(ctx, argv[0]);
    JS_SetHostPromiseRejectionTracker(JS_GetRuntime(ctx), track_rejection, nullptr);
    return JS_UNDEFINED;
}

// runJobs() runs what is queued, until nothing is.
HOST_FUNCTION(host_run_jobs) {
    JSContext *job;
    int ran;
    do {
        ran = JS_ExecutePendingJob(JS_GetRuntime(ctx), &job);
    } while (ran > 0);
    return ran < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

// settled(promise) returns the promise's value, or throws its reason.
HOST_FUNCTION(host_settled) {
    if (JS_PromiseState(ctx, argv[0]) == JS_PROMISE_PENDING) {
        return JS_ThrowTypeError(ctx, "it waits for a promise that nothing will resolve");
    }
    JSValue result = JS_PromiseResult(ctx, argv[0]);
    return JS_PromiseState(ctx, argv[0]) == JS_PROMISE_REJECTED ? JS_Throw(ctx, result) : result;
}

static const JSCFunctionListEntry host_functions[] = {
    JS_CFUNC_DEF("read", 0, host_read),         JS_CFUNC_DEF("reply", 2, host_reply),
    JS_CFUNC_DEF("log", 1, host_log),           JS_CFUNC_DEF("decode", 1, host_decode),
    JS_CFUNC_DEF("encode", 2, host_encode),     JS_CFUNC_DEF("clone", 1, host_clone),
    JS_CFUNC_DEF("evaluate", 1, host_evaluate), JS_CFUNC_DEF("yamlSources", 0, host_yaml_sources),
    JS_CFUNC_DEF("random", 0, host_random),     JS_CFUNC_DEF("onRejection", 1, host_on_rejection),
    JS_CFUNC_DEF("runJobs", 0, host_run_jobs),  JS_CFUNC_DEF("settled", 1, host_settled),
    JS_CFUNC_DEF("stateSource", 0, host_state_source),
};

// fixed_bytes seeds QuickJS's hash tables. kx would take real random bytes for the script's, and run every step twice.
static int fixed_bytes([[maybe_unused]] void *opaque, uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)(i * 151 + 89);
    return 0;
}

int main(void) {
    JSRuntime *runtime = JS_NewRuntime3(&(JSRuntimeOptions){.version = JS_RUNTIME_OPTIONS_VERSION, .random_bytes = fixed_bytes});
    JS_SetMaxStackSize(runtime, MAX_STACK);
    JSContext *ctx = JS_NewContext(runtime);
    JSValue host = JS_NewObject(ctx);
    JS_SetPropertyFunctionList(ctx, host, host_functions, sizeof host_functions / sizeof *host_functions);
    JSValue serve = JS_Eval(ctx, runtime_source, sizeof runtime_source - 1, "kx", JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_STRICT);
    JSValue status = JS_IsException(serve) ? serve : JS_Call(ctx, serve, JS_UNDEFINED, 1, &host);
    flush_replies();
    if (JS_IsException(status)) {
        fprintf(stderr, "%s\n", JS_ToCString(ctx, JS_GetException(ctx)));
        return 1;
    }
    return JS_VALUE_GET_INT(status);
}
