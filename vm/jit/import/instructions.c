/* vm/jit/import/instructions.c - imports one instruction, or hands it to the file for its kind. */
#include "vm/jit/import/instructions.h"
#include "vm/jit/import/arithmetic.h"
#include "vm/jit/import/arrays.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/casts.h"
#include "vm/jit/import/convert.h"
#include "vm/jit/import/fields.h"
#include "vm/jit/import/flow.h"
#include "vm/jit/import/frame.h"
#include "vm/jit/import/handlers.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/objects.h"
#include "vm/jit/import/scan.h"
#include "vm/jit/import/tokens.h"
#include "vm/jit/import/values.h"
#include "vm/types/construct.h"

static uint32_t variable_index(Importer *im)
{
    bool is_argument = im->cil.op <= CIL_STARG;
    uint32_t first = is_argument ? 0 : im->arg_count;
    uint32_t end = is_argument ? im->arg_count : im->variable_count - (im->async ? ASYNC_HIDDEN_VARIABLES : 0);
    if (im->cil.operand >= end - first)
        import_invalid(im, "there is no such variable");
    return first + (uint32_t)im->cil.operand;
}

Type *import_operand_type(Importer *im)
{
    /* The suffixes of ldind and ldelem, of stind, and of stelem, in the order of their opcodes. */
    static const uint8_t loads[] = {ELEMENT_TYPE_I1, ELEMENT_TYPE_U1, ELEMENT_TYPE_I2,    ELEMENT_TYPE_U2,
                                    ELEMENT_TYPE_I4, ELEMENT_TYPE_U4, ELEMENT_TYPE_I8,    ELEMENT_TYPE_I,
                                    ELEMENT_TYPE_R4, ELEMENT_TYPE_R8, ELEMENT_TYPE_OBJECT};
    static const uint8_t stores[] = {ELEMENT_TYPE_OBJECT, ELEMENT_TYPE_I1, ELEMENT_TYPE_I2, ELEMENT_TYPE_I4,
                                     ELEMENT_TYPE_I8,     ELEMENT_TYPE_R4, ELEMENT_TYPE_R8, ELEMENT_TYPE_OBJECT};
    ElementType element;
    switch (im->cil.op) {
    case CIL_LDIND_I1 ... CIL_LDIND_REF: element = loads[im->cil.op - CIL_LDIND_I1]; break;
    case CIL_LDELEM_I1 ... CIL_LDELEM_REF: element = loads[im->cil.op - CIL_LDELEM_I1]; break;
    case CIL_STIND_REF ... CIL_STIND_R8: element = stores[im->cil.op - CIL_STIND_REF]; break;
    case CIL_STELEM_I1 ... CIL_STELEM_REF: element = stores[im->cil.op - CIL_STELEM_I]; break;
    case CIL_STIND_I:
    case CIL_STELEM_I: element = ELEMENT_TYPE_I; break;
    default: return import_type(im);
    }
    return import_primitive(im, element);
}

Type *import_primitive(Importer *im, ElementType element)
{
    Type *type = type_primitive(element);
    import_require(im, type_load_value(type, im->err));
    return type;
}

static void load_indirect(Importer *im)
{
    Type *type = import_operand_type(im);
    import_push(im, memory_load(im, memory_indirect(im, import_pop_pointer(im)), type));
}

static void store_indirect(Importer *im)
{
    Type *type = import_operand_type(im);
    Value value =
        im->cil.op == CIL_CPOBJ ? memory_load(im, memory_indirect(im, import_pop_pointer(im)), type) : import_pop(im);
    Memory memory = memory_indirect(im, import_pop_pointer(im));
    import_before_effect(im);
    /* stind.i is also how a byref is stored through a pointer to one. */
    if (im->cil.op == CIL_STIND_I && value.kind == VALUE_SCALAR && value.ins->type == IR_BYREF)
        memory_store_scalar(im, memory, STORAGE_BYREF, value.ins);
    else
        memory_store(im, memory, type, value);
}

static void initialize_object(Importer *im)
{
    Type *type = import_type(im);
    Memory memory = memory_indirect(im, import_pop_pointer(im));
    import_before_effect(im);
    memory_zero(im, memory, type);
}

static void block_operation(Importer *im)
{
    Ins *size = import_pop_scalar(im);
    Ins *second = im->cil.op == CIL_CPBLK ? import_pop_pointer(im) : import_pop_as(im, IR_I32);
    Ins *to = import_pop_pointer(im);
    import_before_effect(im);
    memory_block(im, im->cil.op == CIL_CPBLK ? HELPER_MOVE_BYTES : HELPER_FILL_BYTES, to, second, size);
}

static void duplicate(Importer *im)
{
    Value value = import_pop(im);
    value.is_aliased = value.kind == VALUE_STRUCT;
    frame_keep_temporary(im, value);
    import_push(im, value);
    import_push(im, value);
}

static void discard(Importer *im)
{
    const Value *top = import_peek(im, 1);
    im->depth--;
    if (top->kind == VALUE_BOX && type_is_byref_like(top->type))
        import_materialize(im, *top); /* throws */
}

static void allocate_on_stack(Importer *im)
{
    Ins *size = build_unsigned_word(im, import_pop_scalar(im));
    if (im->depth || im->current->enclosing)
        import_invalid(im, "localloc is in a handler, or has values below it on the stack");
    im->jit->has_alloca = true;
    Ins *memory = build(im, IR_ALLOCA, IR_WORD, 1, &size);
    memory->flags = im->body.init_locals ? IR_ZEROED : 0;
    Ins *zero = build_word(im, 0); /* as on CoreCLR, no bytes are at null */
    import_push(im, scalar(build_select(im, COND_EQ, size, zero, zero, memory)));
}

/* Returns whether the instruction was one. */
static bool read_prefix(Importer *im)
{
    switch (im->cil.op) {
    case CIL_VOLATILE: im->prefix.memory_flags |= IR_VOLATILE; return true;
    case CIL_UNALIGNED: im->prefix.memory_flags |= IR_UNALIGNED; return true;
    case CIL_READONLY: im->prefix.readonly = true; return true;
    case CIL_TAIL: im->prefix.tail = true; return true;
    case CIL_CONSTRAINED: im->prefix.constrained = import_type(im); return true;
    case CIL_NO: return true; /* leaving a check out is optional */
    default: return false;
    }
}

/* ECMA-335 III.2.4. */
static void check_tail_call(Importer *im)
{
    bool is_call = im->cil.op == CIL_CALL || im->cil.op == CIL_CALLVIRT || im->cil.op == CIL_CALLI;
    if (!is_call || !import_next_is(im, CIL_RET))
        import_invalid(im, "tail. does not stand before a call and ret");
    if (im->current->guard || im->current->enclosing)
        import_invalid(im, "a tail call is inside a try block or a handler");
}

static void import_operation(Importer *im)
{
    if (UNLIKELY(im->prefix.tail))
        check_tail_call(im);
    int64_t operand = im->cil.operand;
    switch (im->cil.op) {
    case CIL_NOP:
    case CIL_BREAK: break;
    case CIL_LDARG:
    case CIL_LDLOC: import_push(im, frame_load(im, variable_index(im))); break;
    case CIL_LDARGA:
    case CIL_LDLOCA:
        import_push(im, scalar(memory_address(im, frame_variable(im, &im->variables[variable_index(im)]))));
        break;
    case CIL_STARG:
    case CIL_STLOC: frame_store(im, variable_index(im), import_pop(im)); break;
    case CIL_LDNULL: import_push(im, scalar(ir_const(im->jit, IR_REF, 0))); break;
    case CIL_LDC_I4: import_push(im, scalar(ir_const(im->jit, IR_I32, operand))); break;
    case CIL_LDC_I8: import_push(im, scalar(ir_const(im->jit, IR_I64, operand))); break;
    case CIL_LDC_R4: import_push(im, scalar(ir_const(im->jit, IR_F32, operand))); break;
    case CIL_LDC_R8: import_push(im, scalar(ir_const(im->jit, IR_F64, operand))); break;
    case CIL_LDSTR: import_ldstr(im); break;
    case CIL_LDTOKEN: import_ldtoken(im); break;
    case CIL_SIZEOF: import_push(im, scalar(build_int(im, (int32_t)import_type(im)->value_size))); break;
    case CIL_DUP: duplicate(im); break;
    case CIL_POP: discard(im); break;

    case CIL_BR: flow_goto(im, scan_block_at(im, operand)); break;
    case CIL_SWITCH: flow_switch(im); break;
    case CIL_RET: frame_return(im); break;
    case CIL_THROW: build_throw(im, HELPER_THROW, ARGS(import_pop_as(im, IR_REF))); break;
    case CIL_RETHROW: handlers_rethrow(im); break;
    case CIL_LEAVE: handlers_leave(im); break;
    case CIL_ENDFINALLY: handlers_end_finally(im); break;
    case CIL_ENDFILTER: handlers_end_filter(im); break;

    case CIL_BRFALSE ... CIL_BLT_UN:
    case CIL_CEQ ... CIL_CLT_UN: arithmetic_compare(im); break;
    case CIL_ADD ... CIL_SHR_UN:
    case CIL_ADD_OVF ... CIL_SUB_OVF_UN: arithmetic_binary(im); break;
    case CIL_NEG:
    case CIL_NOT:
    case CIL_CKFINITE: arithmetic_unary(im); break;
    case CIL_CONV_I1 ... CIL_CONV_U8:
    case CIL_CONV_R_UN:
    case CIL_CONV_OVF_I1_UN ... CIL_CONV_OVF_U_UN:
    case CIL_CONV_OVF_I1 ... CIL_CONV_OVF_U8:
    case CIL_CONV_U2 ... CIL_CONV_OVF_U:
    case CIL_CONV_U: convert_import(im); break;

    case CIL_LDIND_I1 ... CIL_LDIND_REF:
    case CIL_LDOBJ: load_indirect(im); break;
    case CIL_STIND_REF ... CIL_STIND_R8:
    case CIL_STIND_I:
    case CIL_STOBJ:
    case CIL_CPOBJ: store_indirect(im); break;
    case CIL_INITOBJ: initialize_object(im); break;
    case CIL_CPBLK:
    case CIL_INITBLK: block_operation(im); break;
    case CIL_LOCALLOC: allocate_on_stack(im); break;
    case CIL_LDFLD ... CIL_STSFLD: fields_access(im); break;
    case CIL_NEWARR: arrays_new(im); break;
    case CIL_LDLEN ... CIL_STELEM: arrays_access(im); break;

    case CIL_BOX: objects_import_box(im); break;
    case CIL_UNBOX:
    case CIL_UNBOX_ANY: objects_unbox(im, import_type(im), im->cil.op == CIL_UNBOX_ANY); break;
    case CIL_CASTCLASS:
    case CIL_ISINST: casts_import(im, import_type(im), im->cil.op == CIL_CASTCLASS); break;
    case CIL_MKREFANY:
    case CIL_REFANYVAL:
    case CIL_REFANYTYPE: objects_typed_reference(im); break;

    case CIL_JMP ... CIL_CALLI:
    case CIL_CALLVIRT:
    case CIL_NEWOBJ:
    case CIL_LDFTN:
    case CIL_LDVIRTFTN:
    case CIL_CALL_NATIVE:
    case CIL_CALL_RUNTIME: calls_import(im); break;
    case CIL_LOAD_POINTER: import_stub_pointer(im); break;
    case CIL_ARGLIST: import_invalid(im, "arglist is not supported on this platform");
    default: UNREACHABLE();
    }
}

void import_instruction(Importer *im)
{
    if (read_prefix(im))
        return;
    import_operation(im);
    im->prefix = (Prefixes){0};
    im->prefixed_offset = im->cil.next_offset;
}

bool import_next_is(const Importer *im, Opcode op)
{
    CilInstruction next;
    return im->cil.next_offset < im->body.il.size && cil_decode(im->body.il, im->cil.next_offset, &next) &&
           next.op == op;
}
