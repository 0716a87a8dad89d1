# Builds, tests and installs clivm. `make help` lists the targets; V=1 shows the commands.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

CONFIG := config.mk
ifneq ($(filter-out help clean distclean,$(or $(MAKECMDGOALS),all)),)
include $(CONFIG)
endif

# Each variant has a folder of its own, so that all can be kept built.
VARIANT := release
BUILD := build$(addprefix /,$(filter-out release,$(VARIANT)))
FLAGS_release :=
FLAGS_debug := -DCLIVM_DEBUG=1 -Og
FLAGS_sanitize := -DCLIVM_DEBUG=1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS_tsan := -DCLIVM_DEBUG=1 -O1 -fsanitize=thread -Wno-tsan
FLAGS_fuzz := $(FLAGS_sanitize) -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -w

# The command and libcoreclr.so are linked from the same objects, which are therefore position-independent; linking the
# command turns most of that back into fixed addresses. The stubs for ARMv7 hold addresses, so it has no library.
# A signal handler reads thread-local variables, which must not be allocated on demand: glibc would do that under its
# default model. musl never does, and refuses initial-exec in a library that is loaded late.
ifeq ($(ARCH),arm/t32)
CODE_MODEL := -fno-pie
else
CODE_MODEL := -fPIC -fvisibility=hidden $(if $(filter musl,$(LIBC)),,-ftls-model=initial-exec)
# A sanitizer's library has to be the first in a process.
SHARED_LIBRARIES := $(if $(filter sanitize tsan fuzz,$(VARIANT)),,$(BUILD)/libcoreclr.so $(BUILD)/libclivm-redirect.so)
endif

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iarch/$(ARCH) $(if $(filter musl,$(LIBC)),-include vm/base/musl.h) $(CPPFLAGS)
ALL_CFLAGS := $(LANGUAGE) -Wall -Wextra -Werror -fno-strict-aliasing -fno-omit-frame-pointer \
    $(CODE_MODEL) -ffunction-sections -fdata-sections $(CFLAGS) $(FLAGS_$(VARIANT))
# The command's fixed load address leaves nothing to relocate, so the tables stay clean, shared pages.
COMMON_LDFLAGS := -pthread -Wl,--build-id,--gc-sections,--as-needed,-O1,-z,noexecstack \
    $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS)
ALL_LDFLAGS := -no-pie $(COMMON_LDFLAGS)
ifeq ($(LIBC),musl)
# A native library's threads may call managed code, and musl would give them 128 KiB. This is glibc's usual size.
ALL_LDFLAGS += -Wl,-z,stack-size=8388608
# Naming no C library, it can be preloaded into a program that uses the other one.
REDIRECT_LDFLAGS := -nostdlib
endif

FOLDERS := cmd loader gc vm/* vm/*/* arch $(patsubst %/,%,$(dir arch/$(ARCH))) arch/$(ARCH)
SOURCES := $(sort $(wildcard $(FOLDERS:=/*.c) $(FOLDERS:=/*.S)))
OBJECTS := $(SOURCES:%=$(BUILD)/obj/%.o)
EMBED_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(wildcard embed/*.[cS]))

# $(call step,VERB,FILE) starts a recipe line: one short line of output, or the command with V=1.
step = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2);) mkdir -p $(@D);
# Starts a recipe line that needs the .NET SDK.
WITH_SDK = $(if $(V),,@)DOTNET_ROOT=$$(scripts/find-sdk) && export DOTNET_ROOT DOTNET_NOLOGO=1 \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 &&

.PHONY: all binaries library objects debug sanitize example example-embed install install-files \
    uninstall dist deb tarball tarballs tarball-files clean distclean help

all: binaries $(BUILD)/training/done ## build build/clivm and libcoreclr.so, and stage its class library with a native image

binaries: $(BUILD)/clivm $(SHARED_LIBRARIES)

# clivm finds the .NET on the machine, and copies only what has changed. Without one it still builds.
library: $(BUILD)/clivm ## copy the class library to build/library, without its ReadyToRun code
	$(if $(V),,@)DOTNET_ROOT=$$(scripts/find-sdk 2>/dev/null || echo "$$DOTNET_ROOT") \
	    $< --copy-library=$(BUILD)/library || echo 'make: going on without a copy of the class library' >&2

# An image is for one build of clivm. Without an SDK there is none, and programs start a little later.
$(BUILD)/training/done: $(BUILD)/clivm $(wildcard training/*.cs training/web/*) scripts/train | library
	$(call step,TRAIN,library.image) if [ -d $(BUILD)/library ] && scripts/train $< $(@D); then touch $@; \
	    else echo 'make: going on without a native image of the class library' >&2; fi

objects: $(OBJECTS) ## compile without linking

debug: ## build build/debug/clivm, with assertions and verifiers
	@$(MAKE) VARIANT=debug

sanitize: ## build build/sanitize/clivm, with ASan and UBSan too
	@$(MAKE) VARIANT=sanitize

config.mk:
	./configure

$(BUILD)/obj/%.o: % $(CONFIG)
	$(call step,CC,$<) $(CC_LAUNCHER) $(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/vm/diag/profile_print.c.o: vm/diag/profile.html
$(BUILD)/obj/vm/diag/inspect/print_stacks.c.o: vm/diag/inspect/inspect.html

# stubs.c defines the offsets that stubs.S uses as absolute symbols, which the linker refuses to put into a shared
# library's instructions. The assembler is therefore given their values.
$(BUILD)/obj/arch/$(ARCH)/stubs.S.o: arch/$(ARCH)/stubs.S $(BUILD)/obj/arch/$(ARCH)/stubs.c.o
	$(call step,CC,$<) nm $(word 2,$^) | sed -n 's/^\([0-9a-f]*\) A \(.*\)/.set \2, 0x\1/p' >$(@D)/offsets.s && \
	    $(CC) $(ALL_CFLAGS) -include $(@D)/offsets.s -c -o $@ $<

# The kernel maps a file 64 KiB at a time, so the functions that every start calls lie together: see scripts/order-functions.
$(BUILD)/obj/start_order.ld: cmd/start_order.txt
	$(call step,WRITE,$@) { echo 'SECTIONS { .text.start : { *(.text.startup .text.startup.*'; \
	    sed 's/.*/.text.& .text.&.*/' $<; echo ') } } INSERT BEFORE .text;'; } >$@

$(BUILD)/clivm: $(OBJECTS) $(BUILD)/obj/start_order.ld
	$(call step,LINK,$@) $(CC) $(ALL_LDFLAGS) -T $(filter %.ld,$^) -o $@ $(filter %.o,$^) $(LIBS)

# The library goes by the command's build id; see embed/command_note.S.
$(BUILD)/obj/embed/command_note.S.o: embed/command_note.S $(BUILD)/clivm
	$(call step,CC,$<) $$($(CC) -print-prog-name=objcopy) -O binary -j .note.gnu.build-id $(BUILD)/clivm \
	    $(@D)/command.note && $(CC) -Wa,-I$(@D) -c -o $@ $<

# It takes the shared forms of LIBS, because an archive's code need not be position-independent. Threads that it has
# started outlive a dlclose.
$(BUILD)/libcoreclr.so: $(filter-out %/cmd/main.c.o %/embed/redirect.c.o,$(OBJECTS) $(EMBED_OBJECTS)) embed/exports.map
	$(call step,LINK,$@) $(CC) -shared $(COMMON_LDFLAGS) -Wl,--version-script=embed/exports.map,-z,nodelete,-z,defs \
	    -o $@ $(filter %.o,$^) $(patsubst -l:lib%.a,-l%,$(LIBS))

$(BUILD)/libclivm-redirect.so: $(BUILD)/obj/embed/redirect.c.o
	$(call step,LINK,$@) $(CC) -shared $(COMMON_LDFLAGS) $(REDIRECT_LDFLAGS) -o $@ $<

example: all ## build examples/word-count and run it with --jit-stats
	$(WITH_SDK) "$$DOTNET_ROOT/dotnet" build examples/word-count -c Release -o build/examples/word-count \
	    -v:q --nologo --disable-build-servers
	$(WITH_SDK) $(BUILD)/clivm --jit-stats build/examples/word-count/word-count.dll README.md

example-embed: all ## build examples/embed, a C program that calls C#, and run it on clivm
	$(WITH_SDK) "$$DOTNET_ROOT/dotnet" build examples/embed -c Release -o build/examples/embed \
	    -v:q --nologo --disable-build-servers
	$(WITH_SDK) for native in "$$DOTNET_ROOT"/packs/Microsoft.NETCore.App.Host.*/10.*/runtimes/*/native; do :; done && \
	    $(CC) -I"$$native" -o build/examples/embed/host examples/embed/host.c -L"$$native" -lnethost -Wl,-rpath,"$$native"
	$(WITH_SDK) $(BUILD)/clivm --with build/examples/embed/host \
	    $(addprefix $(abspath build/examples/embed)/plugin.,runtimeconfig.json dll)

# The debugging information is five times the rest. STRIP=true keeps it.
STRIP = $(shell $(CC) -print-prog-name=strip)
bundledir = $(bindir)/../lib/clivm
completiondir = $(bindir)/../share/bash-completion/completions

install: all ## install the command, libcoreclr.so, the class library, its manual and its completion
	@$(MAKE) install-files

# It runs nothing that was built, so it serves for another platform too.
install-files:
	install -D -m 755 $(BUILD)/clivm "$(DESTDIR)$(bindir)/clivm"
	$(STRIP) --strip-debug "$(DESTDIR)$(bindir)/clivm"
	install -D -m 644 vm/diag/clivm-gdb.py "$(DESTDIR)$(bindir)/../share/clivm/clivm-gdb.py"
	install -D -m 644 man/clivm.1 "$(DESTDIR)$(mandir)/man1/clivm.1"
	install -D -m 644 scripts/clivm.bash "$(DESTDIR)$(completiondir)/clivm"
	rm -rf "$(DESTDIR)$(bundledir)"
	if [ -d $(BUILD)/library ]; then install -d "$(DESTDIR)$(bundledir)" && \
	    cp -R $(BUILD)/library/. "$(DESTDIR)$(bundledir)" && chmod -R a+rX "$(DESTDIR)$(bundledir)" && \
	    find "$(DESTDIR)$(bundledir)" -name '*.image' -exec touch {} +; fi # see AotModule.is_installed
ifneq ($(SHARED_LIBRARIES),)
	install -D -m 644 -t "$(DESTDIR)$(bundledir)" $(SHARED_LIBRARIES)
	$(STRIP) --strip-debug $(foreach library,$(notdir $(SHARED_LIBRARIES)),"$(DESTDIR)$(bundledir)/$(library)")
	ln -s "../../$$(basename "$(bindir)")/clivm" "$(DESTDIR)$(bundledir)/clivm"
endif

uninstall: ## remove what install made
	rm -rf "$(DESTDIR)$(bindir)/../share/clivm"
	rm -f "$(DESTDIR)$(bindir)/clivm" "$(DESTDIR)$(mandir)/man1/clivm.1" "$(DESTDIR)$(completiondir)/clivm"
	rm -rf "$(DESTDIR)$(bundledir)"

VERSION = $(shell sed -n 's/^.define CLIVM_VERSION "\(.*\)"/\1/p' vm/base/version.h)

dist: ## write the committed sources to build/clivm-VERSION.tar.gz
	mkdir -p build
	git archive --prefix=clivm-$(VERSION)/ -o build/clivm-$(VERSION).tar.gz HEAD

deb: all ## write a Debian package, with the class library, to build/
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb bindir=/usr/bin mandir=/usr/share/man
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

tarball: all ## write build/clivm-VERSION-PLATFORM.tar.gz, which runs wherever it is unpacked
	@$(MAKE) tarball-files

tarballs: tarball tarball-aarch64 tarball-armhf tarball-musl ## write one for each platform; `make tarball-musl` for one

# The stand-in for ARMv7's class library, known by its libLegacy files, is only for tests.
TARBALL = clivm-$(VERSION)-$(RID)
tarball-files:
	rm -rf $(BUILD)/tarball
	@$(MAKE) install-files DESTDIR=$(BUILD)/tarball/$(TARBALL) bindir=/bin mandir=/share/man
	cp -R README.md CHANGELOG.md docs $(BUILD)/tarball/$(TARBALL)
	cd $(BUILD)/tarball/$(TARBALL) && if [ -n "$$(find lib -name 'libLegacy*')" ]; then rm -r lib; fi
	tar -C $(BUILD)/tarball --owner=0 --group=0 -czf build/$(TARBALL).tar.gz $(TARBALL)

clean: ## remove what was built
	rm -rf build

distclean: clean ## remove the configuration too
	rm -f config.mk

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile test/*.mk | expand -t 16

include test/checks.mk test/cross.mk test/musl.mk test/net11.mk test/debugger.mk test/fuzz.mk test/tsan.mk
-include $(OBJECTS:.o=.d) $(EMBED_OBJECTS:.o=.d)
