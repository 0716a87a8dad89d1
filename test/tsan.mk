# The Makefile's targets for ThreadSanitizer.

.PHONY: tsan check-tsan

tsan: ## build build/tsan/clivm, with ThreadSanitizer
	@$(MAKE) VARIANT=tsan

ifneq ($(VARIANT),tsan)
check-tsan: ## run the collector's unit tests and the threaded programs under ThreadSanitizer
	@$(MAKE) VARIANT=tsan ONLY=gc/ unit check-tsan
else
export TSAN_OPTIONS := suppressions=$(abspath test/tsan/suppressions.txt) ignore_noninstrumented_modules=1 \
    handle_segv=0 handle_sigfpe=0 atexit_sleep_ms=0 $(TSAN_OPTIONS)

check-tsan: all
	$(call conform,threads,,test/programs/threads)

WRAPPED := __tsan_func_entry __tsan_func_exit $(foreach bits,8 32 64,__tsan_atomic$(bits)_store) \
    arch_enter arch_enter_filter arch_exit arch_resume pthread_attr_setstacksize
$(BUILD)/clivm: $(BUILD)/obj/test/tsan/generated_code.c.o
$(BUILD)/clivm: ALL_LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)
$(BUILD)/obj/test/tsan/generated_code.c.o: ALL_CFLAGS += -fno-sanitize=thread

-include $(BUILD)/obj/test/tsan/generated_code.c.d
endif
