"""How Numba compiles our functions: everything here rests on its internal interface.

Left to itself, Numba optimises each helper and makes machine code of it, and does so again inside
every caller. Here a helper stops at LLVM's intermediate code, and only a whole program goes on.
"""

import contextlib
import functools
import inspect
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import caching, codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

# "contract" lets a product and a sum be one instruction, and keeps infinities and NaN.
OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"contract"},
    "forceinline": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_helpers: dict[FunctionType, dict[str, Any]] = {}


class _Helper(codegen.JITCodeLibrary):
    """Intermediate code alone. Its callers link it, and what it calls in turn."""

    def _optimize_functions(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and b"alwaysinline" not in b"".join(function.attributes):
                function.add_function_attribute("noinline")

    def finalize(self) -> None:
        self._finalized = True


class _Program(codegen.JITCodeLibrary):
    """Machine code for a function and all its helpers, optimised once."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"  # So that what is inlined is then dropped.
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Compiler(compiler.Compiler):
    """Numba's passes, less those that would take time and change nothing."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        idle = {"with_lifting", "inline_inlinables", "inline_overloads", "nopython_rewrites"}
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            idle |= {"inline_closure_likes", "make_function_op_code_to_jit_function"}
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in idle]
        pipeline.finalize()
        return [pipeline]


@global_compiler_lock
def _compile(function: FunctionType, signature: tuple, library: Any, **options: Any) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), OPTIONS | options)
    flags.no_compile = not isinstance(library, _Program)
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, signature, None, flags, {}, library, _Compiler
    )


def program(function: FunctionType, signature: tuple) -> Any:
    """Numba's result of compiling `function` for these types of arguments."""
    library = _Program(cpu_target.target_context.codegen(), function.__qualname__)
    library.enable_object_caching()
    result = _compile(function, signature, library)
    for environment in result._find_referenced_environments():  # For helpers that print.
        library.codegen.set_env(environment.env_name, environment)
    return result


@functools.cache
@global_compiler_lock
def address(library: Any, name: str) -> int:
    return library.get_pointer_to_function(name)


@functools.cache
def _helper(function: FunctionType, signature: tuple) -> Any:
    library = _Helper(cpu_target.target_context.codegen(), function.__qualname__)
    return _compile(function, signature, library, no_cpython_wrapper=True, **_helpers[function])


def register(function: Any, **options: Any) -> None:
    """Let compiled code call `function`."""
    if function in _helpers:
        return
    _helpers[function] = options

    class Call(templates.AbstractTemplate):
        key = function

        def generic(self, args: tuple, keywords: dict) -> Any:
            return _signature(function, args, keywords)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = _helper(function, signature.args)
        libraries = result.library, *result.library._linking_libraries
        context.add_linking_libs(dict.fromkeys(libraries))
        return context.call_internal(builder, result.fndesc, signature, args)

    templates.infer_global(function, types.Function(Call))


def _signature(function: FunctionType, args: tuple, keywords: dict) -> Any:
    """The types of a call's arguments, defaults included, and of its result."""
    parameters = inspect.signature(function)
    kinds = templates.fold_arguments(
        parameters,
        args,
        keywords,
        normal_handler=lambda _, __, kind: types.unliteral(kind),
        default_handler=lambda _, __, value: numba.typeof(value),
        stararg_handler=lambda _, __, kinds: types.Tuple(kinds),
    )
    return _helper(function, kinds).signature.replace(pysig=parameters)


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    """Types `part.method(...)` as a call of the method of that part's own class.

    Numba's `overload_method` would tie a name to one signature across all classes.
    """

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        return _bound(method, owner) if inspect.isfunction(method) and method in _helpers else None


@functools.cache
def _bound(method: FunctionType, owner: Any) -> Any:
    class Call(templates.AbstractTemplate):
        key = method

        def generic(self, args: tuple, keywords: dict) -> Any:
            return _signature(method, (owner, *args), keywords).as_method()

    return types.BoundFunction(Call, owner)


class Cache(caching.FunctionCache):
    """Numba's files, where a damaged one is a miss and a full disk is no error."""

    @global_compiler_lock
    def load(self, signature: tuple) -> Any:
        """The program, or None. `load_overload` would first import the compiler, and SciPy."""
        try:
            return self._load_overload(signature, cpu_target.target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save(self, signature: tuple, result: Any) -> None:
        with contextlib.suppress(OSError):
            self.save_overload(signature, result)
