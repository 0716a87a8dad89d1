# The Makefile's targets for tests, linters and benchmarks.

.PHONY: check check-all unit unit-build check-scripts check-programs check-modes check-cache check-packages check-sdk check-tools \
    soak bench bench-warm bench-service lint lint-layers lint-back-end lint-scripts analyze format

# test/unit mirrors the source folders, and therefore has the tests of this back end alone.
UNIT_FOLDERS := $(FOLDERS:%=test/unit/%)
UNIT_SOURCES := $(sort $(wildcard $(UNIT_FOLDERS:=/*.c)))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
CHOSEN_UNIT_TESTS := $(filter $(if $(ONLY),$(foreach part,$(ONLY),$(BUILD)/test/unit/$(part)%),%),$(UNIT_TESTS))

# $(call conform,REPORT,OPTIONS,FOLDERS[,WRAPPER]) runs programs under clivm's OPTIONS.
conform = $(WITH_SDK) echo "== $(1)" && mkdir -p $(BUILD)/reports && test/conformance.py \
    --runtime '$(4) $(abspath $(BUILD))/clivm $(2)' --known-failures test/known-failures.txt \
    --tap $(BUILD)/reports/$(1).tap --junit $(BUILD)/reports/$(1).xml $(3)

check: unit check-scripts check-programs ## run the quick tests: unit, command line and programs

check-all: check check-modes check-cache check-packages check-sdk check-tools ## run all tests

# Unit tests link against an archive, so that each takes only the modules that it uses.
$(BUILD)/libclivm.a: $(filter-out %/cmd/main.c.o,$(OBJECTS))
	$(call step,AR,$@) rm -f $@; $(AR) qcsT $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(BUILD)/libclivm.a
	$(call step,LINK,$@) $(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) \
	    $$(pkg-config --libs check)

unit-build: $(CHOSEN_UNIT_TESTS) ## build the unit tests

unit: $(CHOSEN_UNIT_TESTS) ## run the unit tests; ONLY=gc/ picks some
	$(WITH_SDK) status=0 && for test in $^; do $(EMULATOR) $$test || status=1; done && exit $$status

check-scripts: all ## test the command line and the conformance runner
	$(WITH_SDK) CLIVM=$(BUILD)/clivm PYTHONPATH=test python3 -m unittest discover -s test/command

check-programs: all ## run test/programs; ONLY=core picks some
	$(call conform,programs,,test/programs/$(ONLY))

check-modes: all ## run test/programs under each tier and under stress
	$(call conform,baseline,--tier=baseline,test/programs)
	$(call conform,optimized,--tier=optimized,test/programs)
	$(call conform,stress,--stress=gc,$(addprefix test/programs/,core gc optimizer))

check-cache: all ## run some programs four times each, with one cache; ONLY='programs packages' runs all
	rm -rf $(BUILD)/cache
	$(call conform,cache,,--cache $(BUILD)/cache --runs 4 $(addprefix test/,$(or $(ONLY),programs/apps programs/interop programs/reflection)))

check-packages: all ## run the programs that use NuGet packages, packed too, trimmed programs, and the benchmarks once
	$(call conform,packages,,test/packages test/bench)
	$(call conform,packed,--pack-extract,test/packages,scripts/run-packed)
	$(WITH_SDK) CLIVM=$(BUILD)/clivm PYTHONPATH=test:test/command python3 -m unittest discover -s test/trimmed

check-sdk: all ## run the SDK's commands, such as dotnet test, under --with
	$(WITH_SDK) CLIVM=$(BUILD)/clivm PYTHONPATH=test:test/command python3 -m unittest discover -s test/sdk

check-tools: all ## run dotnet-counters, -trace, -stack and -gcdump against clivm, and the reports' pages in Chromium
	$(WITH_SDK) CLIVM=$(BUILD)/clivm PYTHONPATH=test:test/command python3 -m unittest discover -s test/tools

SOAK_MINUTES := 20
soak: all ## run a web service, then the C# compiler, for SOAK_MINUTES each
	$(WITH_SDK) for workload in service compiler; do \
	    test/soak.py --runtime $(BUILD)/clivm --minutes $(SOAK_MINUTES) $$workload || exit; done

bench: all ## compare time and memory with dotnet and Mono; ONLY=startup picks some
	$(WITH_SDK) for group in $(wildcard test/bench/$(or $(ONLY),*)); do \
	    echo "== $$group"; test/compare.py --runtime $(BUILD)/clivm $$group || exit; done

bench-warm: all ## compare the speed of popular libraries with dotnet, once both are warm; ONLY=Json picks some
	$(WITH_SDK) test/warm.py --runtime $(BUILD)/clivm --warm 8000 --timeout 40 --match '$(ONLY)' test/warm/libraries.cs

bench-service: all ## compare a web service under load with dotnet; needs wrk
	$(WITH_SDK) test/load.py --runtime $(BUILD)/clivm

C_FILES := $(sort $(wildcard $(FOLDERS:=/*.[ch]) embed/*.[ch] $(UNIT_FOLDERS:=/*.[ch]) test/unit/*.h test/fuzz/*.[ch] test/tsan/*.c))
PYTHON_FILES := $(wildcard test/*.py test/*/*.py)

lint: $(C_FILES:%=$(BUILD)/lint/%.ok) lint-layers lint-scripts ## check the format and run the linters, on what changed

$(BUILD)/lint/%.h.ok: %.h .clang-format
	$(call step,LINT,$<) clang-format --dry-run -Werror $< && touch $@

# The object stands for the headers that the source includes.
$(BUILD)/lint/%.c.ok: %.c $(BUILD)/obj/%.c.o .clang-format .clang-tidy
	$(call step,LINT,$<) clang-format --dry-run -Werror $< && \
	    clang-tidy --quiet $< -- --target=$$($(CC) -dumpmachine) $(LANGUAGE) -Wall -Wextra -fno-caret-diagnostics && touch $@

# Every file that only this back end builds.
lint-back-end: lint-layers $(patsubst %,$(BUILD)/lint/%.ok,$(filter arch/$(ARCH)/% test/unit/arch/$(ARCH)/%,$(C_FILES)))

lint-layers: $(OBJECTS) ## check that each folder uses only the layers before it
	test/layers.py $(BUILD)/obj

lint-scripts: ## lint the scripts and the manual page
	shellcheck configure .ci/run scripts/*
	flake8 $(PYTHON_FILES) vm/diag/clivm-gdb.py
	mypy $(PYTHON_FILES)
	mandoc -T lint -W warning man/clivm.1

analyze: ## run clang's path-sensitive analyzer
	clang-tidy --quiet --checks='clang-analyzer-*,-clang-analyzer-security.*' $(filter %.c,$(SOURCES)) -- $(LANGUAGE)

format: ## format the C sources
	@clang-format -i $(C_FILES)

-include $(UNIT_SOURCES:%=$(BUILD)/obj/%.d)
