// A type that can be named but not prepared, in each instruction that optimized code expands into several blocks.
.assembly extern mscorlib { .publickeytoken = (B7 7A 5C 56 19 34 E0 89) .ver 4:0:0:0 }
.assembly 'unprepared_types' { }

.class interface abstract IShape { .method public abstract virtual instance int32 Area() { } }
.class public Incomplete extends [mscorlib]System.Object implements IShape { }
.class public sealed IncompleteValue extends [mscorlib]System.ValueType implements IShape { .field public int32 x }

.method static void IsInstance(object o) noinlining { ldarg.0  isinst Incomplete  pop  ret }
.method static void Cast(object o) noinlining { ldarg.0  castclass Incomplete  pop  ret }
.method static void Unbox(object o) noinlining { ldarg.0  unbox.any IncompleteValue  pop  ret }

.method static void Try(string label, method void *(object) test)
{
    .locals init (int32 turn, int32 refused)
again:
    .try {
        ldstr "an object"  ldarg.1  calli void(object)
        leave next
    } catch [mscorlib]System.TypeLoadException {
        ldloc refused  ldc.i4.1  add  stloc refused
        leave next
    }
next:
    ldloc turn  ldc.i4.1  add  dup  stloc turn  ldc.i4 1500  blt again
    ldstr "{0}: refused {1} times"  ldarg.0  ldloc refused  box int32
    call void [mscorlib]System.Console::WriteLine(string, object, object)
    ret
}

.method static void Main()
{
    .entrypoint
    ldstr "isinst"  ldftn void IsInstance(object)  call void Try(string, method void *(object))
    ldstr "castclass"  ldftn void Cast(object)  call void Try(string, method void *(object))
    ldstr "unbox.any"  ldftn void Unbox(object)  call void Try(string, method void *(object))
    ret
}
