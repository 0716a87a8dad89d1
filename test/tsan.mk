# The Makefile's targets that look for faults of concurrency.

.PHONY: check-debug tsan check-tsan

check-debug: debug ## run the programs that take most locks on the debug build
	$(WITH_SDK) test/conformance.py --runtime $(abspath build/debug/clivm) --known-failures test/known-failures.txt \
	    $(addprefix test/programs/,threads gc interop reflection)

tsan: ## build build/tsan/clivm, with ThreadSanitizer
	@$(MAKE) VARIANT=tsan library

ifneq ($(VARIANT),tsan)
check-tsan: ## run the collector's unit tests and the threaded programs under ThreadSanitizer
	@$(MAKE) VARIANT=tsan check-tsan
else
# The sanitizer guesses the size of a library's thread-local block from the bytes before it, and dies of a wrong guess
# when the block happens to begin 16 bytes into a page. It is therefore not told of such blocks.
export TSAN_OPTIONS := suppressions=$(abspath test/tsan/suppressions.txt) ignore_noninstrumented_modules=1 \
    handle_segv=0 handle_sigfpe=0 atexit_sleep_ms=0 intercept_tls_get_addr=0 $(TSAN_OPTIONS)

# The tests of limits measure resident memory, to which the sanitizer adds its own.
TSAN_UNIT_TESTS := $(filter-out %/limits,$(filter $(BUILD)/test/unit/gc/%,$(UNIT_TESTS)))

# The sanitizer holds a signal back while its thread waits on a futex, and named_mutex waits for SIGCHLD.
TSAN_PROGRAMS := $(filter-out %/named_mutex.cs %.lib.cs,$(wildcard test/programs/threads/*.cs))

# Without a native image, which would take a minute to make here, more of the compiler runs too.
check-tsan: library $(TSAN_UNIT_TESTS)
	$(if $(V),,@)for test in $(TSAN_UNIT_TESTS); do $$test || exit; done
	$(call conform,threads,,$(TSAN_PROGRAMS))

WRAPPED := __tsan_func_entry __tsan_func_exit $(foreach bits,8 32 64,__tsan_atomic$(bits)_store) \
    arch_enter arch_enter_filter arch_exit arch_resume pthread_attr_setstacksize
$(BUILD)/clivm: $(BUILD)/obj/test/tsan/generated_code.c.o
$(BUILD)/clivm: ALL_LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)
$(BUILD)/obj/test/tsan/generated_code.c.o: ALL_CFLAGS += -fno-sanitize=thread

-include $(BUILD)/obj/test/tsan/generated_code.c.d
endif
