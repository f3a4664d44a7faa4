"""Writes the signatures of the watched OpenGL functions, and of their aliases, from Khronos's registry.

For each function in src/backends/opengl/api/functions.def, the output has a line PARAMETERS(function, "names"), and a
line ENTRY(name, function, signature) for each name that the function goes by.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

# The wrappers use these types instead, so that they need no window system's headers.
PLAIN_TYPES = {"Bool": "int", "GLXDrawable": "unsigned long", "GLXContext": "void*", "GLXFBConfig": "void*",
               "GLXFBConfigSGIX": "void*", "__GLXextFuncPtr": "void*", "EGLDisplay": "void*", "EGLConfig": "void*",
               "EGLContext": "void*", "EGLSurface": "void*", "EGLBoolean": "unsigned", "EGLint": "int",
               "__eglMustCastToProperFunctionPointerType": "void*", "BOOL": "int", "UINT": "unsigned", "HDC": "void*",
               "HGLRC": "void*", "LPCSTR": "void*", "PROC": "void*"}
# These take the same arguments and have the same effect, though the registry does not list them as aliases.
MORE_ALIASES = {"glXGetProcAddressARB": "glXGetProcAddress", "glBindFramebufferEXT": "glBindFramebuffer",
                "glBindRenderbufferEXT": "glBindRenderbuffer", "glDeleteTexturesEXT": "glDeleteTextures",
                "glDeleteQueriesEXT": "glDeleteQueries", "glIsQueryEXT": "glIsQuery",
                "glBeginQueryEXT": "glBeginQuery", "glBindProgramPipelineEXT": "glBindProgramPipeline",
                "glBindImageTextureEXT": "glBindImageTexture", "wglMakeContextCurrentEXT": "wglMakeContextCurrentARB"}
# The registry lists gdi32.dll's functions, which pass their calls on to these exports of opengl32.dll.
EXPORTED_AS = {name: "wgl" + name
               for name in ("ChoosePixelFormat", "DescribePixelFormat", "SetPixelFormat", "SwapBuffers")}


@dataclass
class Signature:
    result: str
    types: list[str]
    names: list[str]
    alias_of: str | None = None


def split_declaration(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*(.*?)(\w+)\s*", text, re.DOTALL)
    if not match:
        return "void*", ""  # An array.
    base = match[1].replace("const", "").strip()
    return "void*" if "*" in base else PLAIN_TYPES.get(base, base), match[2]


def signature(prototype: str, parameters: list[str]) -> tuple[str, Signature]:
    result, name = split_declaration(prototype)
    pairs = [split_declaration(each) for each in parameters if each.strip() != "void"]
    return name, Signature(result, [pair[0] for pair in pairs], [pair[1] for pair in pairs])


def read_registry(path: Path) -> dict[str, Signature]:
    signatures = {}
    for command in ElementTree.parse(path).iterfind("commands/command"):
        texts = ["".join(part.itertext()) for part in command if part.tag in ("proto", "param")]
        name, found = signature(texts[0], texts[1:])
        alias = command.find("alias")
        found.alias_of = alias.get("name") if alias is not None else MORE_ALIASES.get(name)
        signatures[EXPORTED_AS.get(name, name)] = found
    return signatures


def read_egl_header(path: Path) -> dict[str, Signature]:
    """Distributions ship EGL's registry only as the headers that Khronos made from it."""
    declarations = re.findall(r"^EGLAPI (.*?)EGLAPIENTRY (\w+) \((.*)\);", path.read_text(), re.MULTILINE)
    return dict(signature(result + name, parameters.split(",")) for result, name, parameters in declarations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("description", "output"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("sources", type=Path, nargs="+", help="registry files and EGL headers")
    arguments = parser.parse_args()
    known: dict[str, Signature] = {}
    for source in arguments.sources:
        known |= read_registry(source) if source.suffix == ".xml" else read_egl_header(source)

    lines = []
    for function in re.findall(r"^GL\((\w+),", arguments.description.read_text(), re.MULTILINE):
        main_entry = known[function]
        lines.append(f'PARAMETERS({function}, "{" ".join(main_entry.names)}")')
        for name, each in known.items():
            if name == function or (each.alias_of == function and len(each.types) == len(main_entry.types)):
                lines.append(f"ENTRY({name}, {function}, {each.result}({', '.join(each.types)}))")
    arguments.output.write_text("\n".join([*lines, "#undef PARAMETERS", "#undef ENTRY", ""]))


if __name__ == "__main__":
    main()
