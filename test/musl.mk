# The Makefile's targets that build for musl on Debian for x86-64, and test there. On Alpine, plain `make` does it.

.PHONY: musl lint-musl check-musl check-musl-net11 check-musl-all

FOR_MUSL := VARIANT=musl CONFIG=build/musl/config.mk
CC_musl := musl-gcc
RID_musl := linux-musl-x64

musl: build/musl/config.mk build/musl/dotnet build/musl/run ## build build/musl/run, with musl in place of glibc
	@$(MAKE) $(FOR_MUSL) binaries
	@$(MAKE) build/musl/training/emulated

build/musl/config.mk: configure scripts/setup test/musl/prepare test/musl/glibc_extras.c
	$(call step,SETUP,musl) scripts/setup musl && test/musl/prepare $(@D)/debian && \
	    ./configure --output=$@ CC=$(CC_musl) AR=ar CPPFLAGS='-isystem $(@D)/debian/include' \
	    LDFLAGS=-L$(@D)/debian/link LIBS=-lglibc-extras

build/musl/run: test/musl/run
	$(call step,WRITE,$@) cp $< $@

# `make lint` sees only the halves of these that are for glibc.
lint-musl: build/musl/config.mk
	shellcheck test/musl/prepare test/musl/run
	clang-format --dry-run -Werror test/musl/glibc_extras.c
	clang-tidy --quiet vm/base/libc.c embed/redirect.c test/musl/glibc_extras.c -- $(LANGUAGE) -DFOR_LOADING \
	    -nostdlibinc -isystem /usr/include/x86_64-linux-musl -include vm/base/musl.h

check-musl: musl lint-musl ## run the programs, and the tests of the command that depend on the C library, on musl
	$(call conform_on,musl,programs,,test/programs)
	$(WITH_SDK) CLIVM=build/musl/run PYTHONPATH=test:test/command:test/musl python3 -m unittest test_musl

check-musl-all: check-musl check-musl-net11 ## run the programs under each tier and on .NET 11, and the packages, on musl
	$(call conform_on,musl,baseline,--tier=baseline,test/programs)
	$(call conform_on,musl,optimized,--tier=optimized,test/programs)
	$(call conform_on,musl,stress,--stress=gc,test/programs/gc)
	$(call conform_on,musl,packages,,test/packages)

# The variable also reaches the processes that a program starts.
check-musl-net11: private export CLIVM_OPTIONS = --class-library=$(abspath build/musl/net11)
check-musl-net11: musl
	$(WITH_SDK) build/musl/run --class-library="$$(test/net11.py $(RID_musl))" --copy-library=build/musl/net11
	$(call conform_on,musl,net11,,--target net11-async test/programs test/net11)
