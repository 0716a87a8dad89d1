/* vm/base/version.h - the release of clivm. The Makefile reads it from here. */
#pragma once

#define CLIVM_VERSION "0.1.0"
