# The Makefile's targets that build for ARM on another machine, and test there under qemu-user.

CROSS_TARGETS := aarch64 armhf
.PHONY: cross check-cross check-cross-all record-aarch64 \
    $(CROSS_TARGETS) $(CROSS_TARGETS:%=check-%) $(CROSS_TARGETS:%=check-all-%)

# The processors are the plainest that each back end supports: no LSE atomics; no NEON or hardware division.
DEBIAN_aarch64 := arm64
TRIPLET_aarch64 := aarch64-linux-gnu
RID_aarch64 := linux-arm64
QEMU_aarch64 := qemu-aarch64
CPU_aarch64 := cortex-a53
DEBIAN_armhf := armhf
TRIPLET_armhf := arm-linux-gnueabihf
RID_armhf := linux-arm
QEMU_armhf := qemu-arm
CPU_armhf := cortex-a9,neon=off

cross: $(CROSS_TARGETS) ## build build/aarch64/run and build/armhf/run; `make aarch64` or `make armhf` builds one

$(CROSS_TARGETS): %: build/%/config.mk build/%/dotnet build/%/run
	@$(MAKE) VARIANT=$* CONFIG=$< binaries
	@$(MAKE) build/$*/training/emulated

# The platforms other than this machine's: these two, and that of musl.mk.
FOREIGN_TARGETS := $(CROSS_TARGETS) musl
.PHONY: $(FOREIGN_TARGETS:%=tarball-%)

$(FOREIGN_TARGETS:%=tarball-%): tarball-%: %
	@$(MAKE) VARIANT=$* CONFIG=build/$*/config.mk tarball-files

# As for this machine's build. The stand-in's shims need the older ones beside them.
$(FOREIGN_TARGETS:%=build/%/training/emulated): build/%/training/emulated: build/%/clivm $(wildcard training/*.cs) scripts/train
	$(call step,TRAIN,$*) build/$*/run --copy-library=build/$*/library && \
	    (cd build/$*/dotnet && find shared -name 'libLegacy*' -exec cp {} ../library/{} ';') && \
	    scripts/train build/$*/run $(@D) && touch $@

$(CROSS_TARGETS:%=build/%/config.mk): build/%/config.mk: configure scripts/setup
	$(call step,SETUP,$*) scripts/setup $(DEBIAN_$*) && CC= AR= ./configure --host=$(TRIPLET_$*) --output=$@

$(FOREIGN_TARGETS:%=build/%/dotnet): build/%/dotnet: | build/%/config.mk
	$(WITH_SDK) test/cross_library.py $(RID_$*) $(or $(CC_$*),$(TRIPLET_$*)-gcc) $@

$(CROSS_TARGETS:%=build/%/run): build/%/run: test/run.in
	$(call step,WRITE,$@) sed -e 's/@QEMU@/$(QEMU_$*)/' -e 's/@CPU@/$(CPU_$*)/' $< >$@ && chmod +x $@

# $(call conform_on,TARGET,REPORT,OPTIONS,PROGRAMS)
conform_on = $(WITH_SDK) echo "== $(1) $(2)" && mkdir -p build/reports && test/conformance.py \
    --runtime 'build/$(1)/run $(3)' --cc $(or $(CC_$(1)),$(TRIPLET_$(1))-gcc) --timeout 600 \
    --known-failures $(firstword $(wildcard test/*/known-failures-$(1).txt) test/known-failures.txt) \
    --tap build/reports/$(1)-$(2).tap --junit build/reports/$(1)-$(2).xml $(4)

QUICK_PROGRAMS := $(addprefix test/programs/,interop optimizer threads/interlocked.cs gc/write_barriers.cs \
    core/struct_passing.cs core/il_tail_calls.il core/il_numeric.il core/exceptions_order.cs)

# Programs that make sense on one processor alone.
OWN_PROGRAMS_aarch64 := test/arm/aarch64
QUICK_PROGRAMS_aarch64 := $(addprefix test/arm/aarch64/,library_paths.cs vectors_by_value.cs)

build/aarch64/coreclr: | build/aarch64/config.mk
	$(WITH_SDK) test/cross_library.py --coreclr $(RID_aarch64) $(TRIPLET_aarch64)-gcc $@

# CoreCLR cannot map its code twice under qemu, and would reserve a heap that qemu takes seconds to account for.
record-aarch64: build/aarch64/coreclr ## write the expected output of test/arm/aarch64, from CoreCLR under qemu
	$(WITH_SDK) test/conformance.py --record --cc $(TRIPLET_aarch64)-gcc --timeout 600 $(OWN_PROGRAMS_aarch64) --dotnet \
	    'env DOTNET_EnableWriteXorExecute=0 DOTNET_GCHeapHardLimit=40000000 $(QEMU_aarch64) $(abspath $<)/dotnet'

check-cross: $(CROSS_TARGETS:%=check-%) ## run a few programs on each ARM target, under each tier

check-cross-all: $(CROSS_TARGETS:%=check-all-%) ## run all programs and packages on each ARM target

$(CROSS_TARGETS:%=check-%): check-%: %
	@$(MAKE) VARIANT=$* CONFIG=build/$*/config.mk EMULATOR='$(QEMU_$*) -cpu $(CPU_$*)' ONLY='arch/ vm/code/' unit lint-back-end
	$(WITH_SDK) CLIVM=build/$*/run CC=$(TRIPLET_$*)-gcc EMULATOR=$(QEMU_$*) PYTHONPATH=test:test/arm:test/command \
	    python3 -m unittest test_conventions test_ordering test_instruction_classes test_deployment test_portability
	$(call conform_on,$*,baseline,--tier=baseline,$(QUICK_PROGRAMS) $(OWN_PROGRAMS_$*))
	$(call conform_on,$*,optimized,--tier=optimized,$(QUICK_PROGRAMS) $(QUICK_PROGRAMS_$*))

$(CROSS_TARGETS:%=check-all-%): check-all-%: %
	$(call conform_on,$*,baseline,--tier=baseline,test/programs $(OWN_PROGRAMS_$*))
	$(call conform_on,$*,optimized,--tier=optimized,test/programs $(OWN_PROGRAMS_$*))
	$(call conform_on,$*,stress,--stress=gc,test/programs/gc)
	$(call conform_on,$*,packages,,test/packages)
	$(WITH_SDK) CLIVM=build/$*/run PYTHONPATH=test:test/command python3 -m unittest -k csharp_compiler test_workflow
