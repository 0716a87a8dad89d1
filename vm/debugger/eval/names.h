/* vm/debugger/eval/names.h - types and methods as C# source names them, with the compiler's own names undone. */
#pragma once

#include "vm/debugger/eval/evaluator.h"

char *name_of_type(Evaluator *ev, const Type *type); /* System.Collections.Generic.List<int>; "null" for NULL */
/* Shop.Cart.Add<int>. A state machine has the name of its method, and a lambda is Shop.Cart.Add.<lambda>. */
char *name_of_method(Evaluator *ev, Method *method);

/* Both ways between `int` and Int32, of the namespace System. NULL if there is no such keyword. Any thread. */
const char *name_of_keyword_type(const char *keyword);
const char *keyword_of_type_name(const char *name);

/* Appends the source's name for a method or a state machine, such as Main.Local for <Main>g__Local|0_0. Any thread. */
void name_demangle(Text *text, const char *name, size_t length);

/* Whether the compiler made it to hold a method's variables: a closure or a state machine. */
bool type_holds_variables(const Type *type);
bool type_is_state_machine(const Type *type);
/* The class of the source that such a type lies in; any other type is its own. */
Type *type_in_source(Evaluator *ev, Type *type);
