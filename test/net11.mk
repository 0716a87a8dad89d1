# The Makefile's targets that test on .NET 11, which test/net11.py gets from NuGet.

.PHONY: net11 check-net11 check-net11-all check-net11-aarch64 check-net11-aarch64-all bench-net11

# A copy of its own, with a native image, so that build/library holds only what the machine has installed.
NET11 = --class-library=$(abspath $(BUILD))/net11/library
ALL_STRESS := --stress=gc,tier,pitch
NET11_ARM = --class-library=$(abspath build)/aarch64/net11/library

net11: $(BUILD)/net11/done ## stage .NET 11's class library in build/net11/library

$(BUILD)/net11/done: $(BUILD)/clivm $(wildcard training/*.cs) scripts/train
	$(WITH_SDK) $< --class-library="$$(test/net11.py)" --copy-library=$(@D)/library && \
	    scripts/train $< $(BUILD)/training $(@D)/library && touch $@

build/aarch64/net11/emulated: aarch64
	$(WITH_SDK) build/aarch64/run --class-library="$$(test/net11.py linux-arm64)" --copy-library=$(@D)/library && \
	    scripts/train build/aarch64/run build/aarch64/training $(@D)/library && touch $@

# $(call conform_11,REPORT,OPTIONS,PROGRAMS[,TARGET])
conform_11 = $(call conform,net11-$(1),$(NET11) $(2),--target $(or $(4),net11-async) $(3))
conform_11_on_arm = $(call conform_on,aarch64,net11-$(1),$(NET11_ARM) $(2),--target net11-async $(3))

check-net11: all net11 ## run the tests of what .NET 11 changes, and a part of the programs on it
	$(WITH_SDK) CLIVM=$(BUILD)/clivm PYTHONPATH=test:test/command python3 -m unittest discover -s test/net11
	$(call conform_11,programs,,test/net11 $(addprefix test/programs/,threads interop apps))
	$(call conform_11,optimized,--tier=optimized,test/net11)
	$(call conform_11,stress,$(ALL_STRESS),test/net11)

check-net11-all: check-net11 ## run all programs and packages on .NET 11, with runtime async and without
	$(call conform_11,baseline,--tier=baseline,test/programs test/packages test/net11)
	$(call conform_11,optimized,--tier=optimized,test/programs test/packages test/net11)
	$(call conform_11,stress,--stress=gc,test/programs test/packages test/net11)
	$(call conform_11,machines-baseline,--tier=baseline,test/programs test/packages,net11)
	$(call conform_11,machines-optimized,--tier=optimized,test/programs test/packages,net11)
	$(call conform_11,machines-stress,--stress=gc,test/programs test/packages,net11)

check-net11-aarch64: build/aarch64/net11/emulated ## run test/net11 on AArch64, under each tier
	$(call conform_11_on_arm,baseline,--tier=baseline,test/net11)
	$(call conform_11_on_arm,optimized,--tier=optimized,test/net11)

# Under qemu a program starts its children through the script, which does not pass the option on.
check-net11-aarch64-all: private export CLIVM_OPTIONS = $(NET11_ARM)
check-net11-aarch64-all: check-net11-aarch64 ## run all programs there too
	$(call conform_11_on_arm,programs,,test/programs)

bench-net11: net11 ## compare time and memory with CoreCLR 11; ONLY=async picks some
	$(WITH_SDK) for group in $(wildcard test/bench/$(or $(ONLY),*)); do \
	    echo "== $$group"; test/compare.py --target net11-async --runtime '$(BUILD)/clivm $(NET11)' $$group || exit; done
