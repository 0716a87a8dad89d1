# The Makefile's targets for the debugger's tests and its VS Code extension. The tests need Node.js 18.18, and packaging 20.

.PHONY: check-debugger check-debugger-cross check-debugger-net11 $(CROSS_TARGETS:%=check-debugger-%) lint-javascript vscode

NODE_TOOLS := test/debugger/node_modules
DEBUGGED_PROGRAMS := build/debugger/net10/built

$(NODE_TOOLS)/.package-lock.json: test/debugger/package-lock.json
	$(call step,NPM,$(@D)) npm ci --prefix test/debugger --no-audit --no-fund --ignore-scripts --silent

# The stem is what they are compiled for.
build/debugger/%/built: test/debugger/build.py $(wildcard test/debugger/programs/*.cs)
	$(WITH_SDK) PYTHONPATH=test $< --target=$* $(@D) && touch $@

# $(call debug_with,CLIVM,OPTIONS OF NODE)
debug_with = $(WITH_SDK) CLIVM=$(1) node --test --test-reporter=spec $(2) test/debugger/*.test.mjs

check-all: check-debugger

check-debugger: all $(NODE_TOOLS)/.package-lock.json $(DEBUGGED_PROGRAMS) ## test --debug-adapter; RUNTIME_ARGS are options for the programs
	$(call debug_with,$(BUILD)/clivm)

check-net11: check-debugger-net11

check-debugger-net11: net11 $(NODE_TOOLS)/.package-lock.json build/debugger/net11-async/built
	$(call debug_with,$(BUILD)/clivm PROGRAMS=build/debugger/net11-async RUNTIME_ARGS="$(NET11)")

check-cross check-debugger-cross: $(CROSS_TARGETS:%=check-debugger-%)

$(CROSS_TARGETS:%=check-debugger-%): check-debugger-%: % $(NODE_TOOLS)/.package-lock.json $(DEBUGGED_PROGRAMS)
	$(call debug_with,build/$*/run,--test-name-pattern=quick)

lint: lint-javascript

lint-javascript: $(NODE_TOOLS)/.package-lock.json ## lint the JavaScript and check its types
	$(NODE_TOOLS)/.bin/eslint --config test/debugger/eslint.config.mjs test/debugger/*.mjs editors/vscode
	$(NODE_TOOLS)/.bin/tsc --project test/debugger
	mkdir -p build/pages && for page in vm/diag/*.html vm/diag/*/*.html; do \
	    script=build/pages/$$(basename $$page .html).js && sed -n '/^<script>$$/,/^<.script>$$/{//!p}' $$page >$$script && \
	    $(NODE_TOOLS)/.bin/eslint --config test/debugger/eslint.config.mjs $$script && \
	    $(NODE_TOOLS)/.bin/tsc --allowJs --checkJs --noEmit --skipLibCheck --target es2022 $$script || exit; done

vscode: build/clivm-debug.vsix ## package the VS Code extension as build/clivm-debug.vsix

build/clivm-debug.vsix: $(wildcard editors/vscode/*)
	$(call step,PACK,$@) cd editors/vscode && npx --yes --ignore-scripts @vscode/vsce@3.9.2 package --no-dependencies \
	    --allow-missing-repository --skip-license --out $(abspath $@) </dev/null
