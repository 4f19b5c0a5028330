"""Layers that hold other layers."""

from torch import _kernelsight as native
from torch import nn


class _Ordered(nn.Module):
    def __iter__(self):
        return native.children(self)

    def __len__(self):
        return len(native.children(self))

    def __setitem__(self, index, module):
        native.rebind_child(self, self._registered[index], module)
        self._registered[index] = module

    def __delitem__(self, index):
        native.number_children(self)
        del self._registered[index]

    def append(self, module):
        native.add_child(self, None, module)
        return self

    def extend(self, modules):
        self._registered.extend(modules)
        return self

    __iadd__ = extend

    def insert(self, index, module):
        self._registered.insert(index, module)
        return self

    def pop(self, key):
        native.number_children(self)
        return self._registered.pop(key)


class Sequential(_Ordered):
    def __init__(self, *args):
        self._registered = []
        if native.is_mapping(args):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self._registered.extend(args)

    def __getitem__(self, index):
        chosen = native.children(self)[index]
        return Sequential(*chosen) if native.is_slice(index) else chosen

    def __add__(self, other):
        return Sequential(*self, *other)

    def forward(self, input):
        for module in native.children(self):
            input = module(input)
        return input


class ModuleList(_Ordered):
    def __init__(self, modules=None):
        self._registered = list(() if modules is None else modules)

    def __getitem__(self, index):
        chosen = native.children(self)[index]
        return ModuleList(chosen) if native.is_slice(index) else chosen

    def __add__(self, other):
        return ModuleList([*self, *other])


class ParameterList(ModuleList):
    pass


class ModuleDict(nn.Module):
    def __init__(self, modules=None):
        self._registered = []
        self._by_name = {}
        if modules is not None:
            self.update(modules)

    def __setitem__(self, key, module):
        self._by_name[key] = module
        native.add_child(self, key, module)

    add_module = __setitem__

    def __getitem__(self, key):
        return self._by_name[key]

    def pop(self, key):
        module = self._by_name.pop(key)
        setattr(self, key, None)
        self._registered = list(self._by_name.values())
        return module

    __delitem__ = pop

    def __contains__(self, key):
        return key in self._by_name

    def __iter__(self):
        return self._by_name.keys()

    def __len__(self):
        return len(self._by_name)

    def update(self, modules):
        for key, module in dict(modules.items() if isinstance(modules, ModuleDict) else modules).items():
            self[key] = module

    def keys(self):
        return self._by_name.keys()

    def values(self):
        return self._by_name.values()

    def items(self):
        return self._by_name.items()


class ParameterDict(ModuleDict):
    def __init__(self, parameters=None):
        super().__init__(parameters)


class DataParallel(nn.Module):
    def __init__(self, module, device_ids=None, output_device=None, dim=0):
        self.module = module

    def forward(self, *inputs, **kwargs):
        return self.module(*inputs, **kwargs)
