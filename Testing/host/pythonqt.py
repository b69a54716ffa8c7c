"""PySide6 objects behind the rules of PythonQt, the binding that Slicer uses.

Where Slicer would print a line and carry on, the host reports through `sys.excepthook`, which fails the test.
"""

import functools
import inspect
import numbers
import sys
import threading
import types
import weakref

import shiboken6
from PySide6 import QtCore

from Testing.host import members

ENUMERATIONS = {
    "Qt::TextFormat": QtCore.Qt.TextFormat,
    "Qt::TextInteractionFlags": QtCore.Qt.TextInteractionFlag,
    "Qt::Orientation": QtCore.Qt.Orientation,
}

_wrappers = weakref.WeakValueDictionary()


class Wrapper:
    """Base of the classes in `qt`, `ctk` and `slicer`. As in PythonQt, they do not derive from one another."""

    _class_name: str
    _target_class: type

    def __init__(self, *arguments, **keywords):
        _refuse_keywords(keywords)
        _require_main_thread()
        _bind(self, self._target_class(*(unwrap(a) if isinstance(a, Wrapper) else a for a in arguments)))

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        name = self._unaliased(name)
        if name in _properties(self._class_name, "properties") | _properties(self._class_name, "read_only"):
            return _to_python(_read(unwrap(self), name))
        if overloads := _signatures(self._class_name, "methods", name):
            return functools.partial(_call, self, name, overloads)
        if overloads := _signatures(self._class_name, "signals", name):
            return types.SimpleNamespace(
                connect=functools.partial(self.connect, overloads[0]),
                disconnect=functools.partial(self.disconnect, overloads[0]),
            )
        raise AttributeError(f"{self._class_name} has no attribute named '{name}' (see Testing/host/members.py)")

    def __setattr__(self, name, value):
        name = self._unaliased(name)
        target = unwrap(self)
        if kind := _properties(self._class_name, "properties").get(name):
            try:
                converted = _to_qt(value, kind)
            except ValueError as error:
                raise AttributeError(f"Property '{name}' of {self._class_name}: {error}") from None
            _write(target, name, converted)
        elif type(self) is wrapper_class(self._target_class) or hasattr(target, name):
            raise AttributeError(f"'{name}' cannot be set on {self._class_name} (see Testing/host/members.py)")
        else:
            object.__setattr__(self, name, value)

    def _unaliased(self, name):
        return "objectName" if name == "name" and name not in _properties(self._class_name, "properties") else name

    def className(self):
        return self._class_name

    def inherits(self, class_name):
        return class_name in members.lineage(self._class_name)

    def connect(self, signature, function):
        signature = signature.replace(" ", "")
        if signature not in members.inherited(self._class_name, "signals"):
            _report(LookupError(f"{self._class_name} has no signal {signature}"))
            return False
        target = unwrap(self)
        deliver = _receiver(function, len(members.split_signature(signature)[1]))
        if signature in getattr(target, "SIGNALS", {}):
            connection = getattr(target, target.SIGNALS[signature]).connect(deliver)
        else:
            connection = QtCore.QObject.connect(target, QtCore.SIGNAL(signature), deliver)
        vars(target).setdefault("connections", []).append((signature, function, connection))
        return True

    def disconnect(self, signature, function=None):
        connections = vars(unwrap(self)).get("connections", [])
        ended = [entry for entry in connections if entry[0] == signature and function in (None, entry[1])]
        for entry in ended:
            QtCore.QObject.disconnect(entry[2])
            connections.remove(entry)
        return bool(ended)


@functools.cache
def wrapper_class(target_class):
    """The class that Python code in Slicer sees for a PySide6 class or a stand-in."""
    name = target_class.__name__
    constants = {constant: getattr(target_class, constant) for constant in members.inherited(name, "constants")}
    return type(name, (Wrapper,), {"_class_name": name, "_target_class": target_class, **constants})


def wrap(target):
    """The wrapper of a PySide6 object, as the nearest class that the host offers."""
    if id(target) in _wrappers:
        return _wrappers[id(target)]
    offered = next(base for base in type(target).__mro__ if base.__name__ in members.CLASSES)
    wrapper = object.__new__(wrapper_class(offered))
    _bind(wrapper, target)
    return wrapper


def unwrap(wrapper):
    """The PySide6 object behind a wrapper."""
    _require_main_thread()
    if not shiboken6.isValid(wrapper._target):
        raise ValueError(f"Trying to use a destroyed {wrapper._class_name} object")
    return wrapper._target


def call_and_report(function, *arguments):
    """Call Python as Slicer's C++ does: an exception is printed and goes no further."""
    try:
        return function(*arguments)
    except Exception as error:
        return _report(error)


def _report(error):
    sys.excepthook(type(error), error, error.__traceback__)


def _bind(wrapper, target):
    object.__setattr__(wrapper, "_target", target)
    _wrappers[id(target)] = wrapper


def _require_main_thread():
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("Qt was used outside the main thread, which can crash Slicer")


def _refuse_keywords(keywords):
    if keywords:
        raise ValueError(f"PythonQt takes no keyword arguments: {', '.join(keywords)}")


@functools.cache
def _properties(class_name, field):
    return dict(entry.split(":", 1) for entry in members.inherited(class_name, field))


@functools.cache
def _signatures(class_name, field, name):
    return [entry for entry in members.inherited(class_name, field) if members.split_signature(entry)[0] == name]


def _read(target, name):
    # Through getters, because PySide6 cannot read every enumeration as a Qt property. Stand-ins use plain attributes.
    getter = getattr(target, name) if hasattr(target, name) else getattr(target, f"is{name[0].upper()}{name[1:]}")
    return getter() if callable(getter) else getter


def _write(target, name, value):
    if setter := getattr(target, f"set{name[0].upper()}{name[1:]}", None):
        setter(value)
    else:
        setattr(target, name, value)


def _call(wrapper, name, overloads, /, *arguments, **keywords):
    _refuse_keywords(keywords)
    target = unwrap(wrapper)
    for signature in overloads:
        kinds = members.split_signature(signature)[1]
        try:
            converted = [_to_qt(value, kind) for value, kind in zip(arguments, kinds, strict=True)]
        except ValueError:
            continue
        return _to_python(getattr(target, name)(*converted))
    raise ValueError(f"Called {' or '.join(overloads)} with wrong arguments: {arguments}")


def _to_qt(value, kind):
    is_number = isinstance(value, numbers.Integral | float)  # np.float32 is neither
    if kind == "QVariant":
        return value
    if kind == "const~char*" and isinstance(value, str):
        return value
    if kind == "ModificationMode" and isinstance(value, int):
        return value
    if kind == "QString" and not isinstance(value, Wrapper):
        return str(value)
    if kind == "QStringList" and isinstance(value, list | tuple):
        return [str(entry) for entry in value]
    if kind in ("int", "double", "bool") and is_number:
        return {"int": int, "double": float, "bool": bool}[kind](value)
    if kind in ENUMERATIONS and isinstance(value, int):
        return ENUMERATIONS[kind](value)
    if kind.startswith("vtk") and (value is None or (hasattr(value, "IsA") and value.IsA(kind.removesuffix("*")))):
        return value
    if isinstance(value, Wrapper) and value.inherits(kind.removesuffix("*")):
        return unwrap(value)
    raise ValueError(f"type '{kind}' does not accept {value!r}")


def _to_python(value):
    if isinstance(value, QtCore.QObject):
        return wrap(value)
    if isinstance(value, list):
        return tuple(_to_python(entry) for entry in value)
    if isinstance(value, tuple(ENUMERATIONS.values())):
        return value.value
    return value


def _receiver(function, signal_arity):
    """PythonQt passes a function or method as many arguments as it has parameters, defaults included."""
    count = signal_arity
    if inspect.isfunction(function) or inspect.ismethod(function):
        code = function.__code__
        if not code.co_flags & inspect.CO_VARARGS:
            count = min(count, code.co_argcount - inspect.ismethod(function))

    def deliver(*arguments):
        call_and_report(function, *map(_to_python, arguments[:count]))

    return deliver
