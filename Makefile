# Builds, tests and installs clivm. `make help` lists the targets; V=1 shows the commands.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

ifneq ($(filter-out help clean distclean,$(or $(MAKECMDGOALS),all)),)
include config.mk
endif

# Each variant has a folder of its own, so that all can be kept built.
VARIANT := release
BUILD := build$(addprefix /,$(filter-out release,$(VARIANT)))
FLAGS_release :=
FLAGS_debug := -DCLIVM_DEBUG=1 -Og
FLAGS_sanitize := -DCLIVM_DEBUG=1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iarch/$(ARCH) $(CPPFLAGS)
ALL_CFLAGS := $(LANGUAGE) -Wall -Wextra -Werror -fno-strict-aliasing -fno-omit-frame-pointer \
    -fno-pie -ffunction-sections -fdata-sections $(CFLAGS) $(FLAGS_$(VARIANT))
# A fixed load address leaves nothing to relocate, so the tables stay clean, shared pages.
ALL_LDFLAGS := -no-pie -pthread -Wl,--gc-sections,--as-needed,-O1,-z,noexecstack \
    $(CFLAGS) $(FLAGS_$(VARIANT)) $(LDFLAGS)

FOLDERS := cmd loader gc vm/* vm/*/* arch arch/$(ARCH)
SOURCES := $(sort $(wildcard $(FOLDERS:=/*.c) $(FOLDERS:=/*.S)))
OBJECTS := $(SOURCES:%=$(BUILD)/obj/%.o)
UNIT_SOURCES := $(sort $(wildcard test/unit/*/*.c))
UNIT_OBJECTS := $(UNIT_SOURCES:%=$(BUILD)/obj/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

# $(call step,VERB,FILE) starts a recipe line: one short line of output, or the command with V=1.
step = $(if $(V),,@printf '  %-6s %s\n' $(1) $(2);) mkdir -p $(@D);

.PHONY: all objects debug sanitize unit install uninstall clean distclean help

all: $(BUILD)/clivm ## build build/clivm

objects: $(OBJECTS) ## compile without linking

debug: ## build build/debug/clivm, with assertions and verifiers
	@$(MAKE) VARIANT=debug

sanitize: ## build build/sanitize/clivm, with ASan and UBSan too
	@$(MAKE) VARIANT=sanitize

config.mk:
	./configure

$(BUILD)/obj/%.o: % config.mk
	$(call step,CC,$<) $(CC_LAUNCHER) $(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/clivm: $(OBJECTS)
	$(call step,LINK,$@) $(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

# Unit tests link against an archive, so that each takes only the modules that it uses.
$(BUILD)/libclivm.a: $(filter-out %/cmd/main.c.o,$(OBJECTS))
	$(call step,AR,$@) rm -f $@; $(AR) qcsT $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(BUILD)/libclivm.a
	$(call step,LINK,$@) $(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $$(pkg-config --libs check)

unit: $(filter $(BUILD)/test/unit/$(ONLY)%,$(UNIT_TESTS)) ## run the unit tests; ONLY=gc/ picks some
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

install: $(BUILD)/clivm ## install the command and its manual; honours DESTDIR
	install -D -m 755 $< "$(DESTDIR)$(bindir)/clivm"
	install -D -m 644 man/clivm.1 "$(DESTDIR)$(mandir)/man1/clivm.1"

uninstall: ## remove what install made
	rm -f "$(DESTDIR)$(bindir)/clivm" "$(DESTDIR)$(mandir)/man1/clivm.1"

clean: ## remove what was built
	rm -rf build

distclean: clean ## remove the configuration too
	rm -f config.mk

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 16

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d)
