"""The parsers that are measured: their unmodified Debian sources, and native builds for AFL++."""
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build"
WORK = BUILD / "bench" / "seeds"
NAMES = ["jsmn", "cjson", "libcsv", "http-parser", "expat", "libxml2", "libxslt"]

XML_FILES = """SAX2 buf chvalid dict encoding entities error globals hash list parser parserInternals threads
    tree uri valid xmlIO xmlmemory xmlregexp xmlsave xmlstring xmlunicode xpath""".split()
XML_OPTIONS = ["--with-minimum", "--without-python", "--without-lzma", "--without-zlib",
               "--with-tree", "--with-output", "--with-xpath",
               "--with-valid", "--with-regexps", "--with-sax1", "--with-push", "--with-html"]
XSLT_OPTIONS = ["--without-python", "--without-crypto", "--without-debug", "--without-debugger",
                "--without-profiler", "--without-plugins"]


@dataclass
class Subject:
    name: str
    files: list[Path]
    flags: list[str]


def fetch(package: str) -> Path:
    return Path(subprocess.check_output([HERE.parent / "fetch-source.sh", package], text=True).strip())


def configured(package: str, product: str, command: list[str]) -> Path:
    """The folder where the package's own build system has written its configuration headers."""
    folder = WORK / "configured" / package
    if not (folder / product).exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


def libxml2() -> tuple[list[Path], list[str]]:
    source = fetch("libxml2")
    folder = configured("libxml2", "config.h", [f"{source}/configure", *XML_OPTIONS])
    # The macro turns off the random seed of its hash tables.
    flags = [f"-I{folder}", f"-I{folder}/include", f"-I{source}/include",
             "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"]
    return [source / f"{name}.c" for name in [*XML_FILES, "HTMLparser", "HTMLtree"]], flags


def library(name: str) -> tuple[list[Path], list[str]]:
    if name == "jsmn":
        return [], []
    if name == "libxml2":
        return libxml2()
    source = fetch(name)
    if name == "expat":
        parts = [f"-DEXPAT_BUILD_{part}=OFF" for part in ("DOCS", "EXAMPLES", "TESTS", "TOOLS")]
        folder = configured(name, "expat_config.h", ["cmake", f"{source}/expat", *parts])
        # Debian's patches test the macro's value, and CMake gives it none.
        header = folder / "expat_config.h"
        header.write_text(header.read_text().replace("#define XML_DTD\n", "#define XML_DTD 1\n"))
        files = [source / "expat" / "lib" / f"{stem}.c" for stem in ("xmlparse", "xmlrole", "xmltok")]
        return files, [f"-I{folder}", f"-I{source}/expat/lib"]
    if name == "libxslt":
        files, flags = libxml2()
        found = [f"LIBXML_CFLAGS={' '.join(flags)}", "LIBXML_LIBS=-lm"]
        folder = configured(name, "config.h", [f"{source}/configure", *XSLT_OPTIONS, *found])
        return files + sorted(source.glob("libxslt/*.c")), [*flags, f"-I{folder}", f"-I{source}"]
    file = {"cjson": "cJSON.c", "libcsv": "libcsv.c", "http-parser": "http_parser.c"}[name]
    return [source / file], [f"-I{source}"]


def subject(name: str) -> Subject:
    files, flags = library(name)
    return Subject(name, [HERE / "subjects" / f"{name}.c", *files], flags)


def native(subject: Subject, cmplog: bool = False) -> Path:
    """Built by AFL++'s compiler. libxslt shares libxml2's object files."""
    kind = "cmplog" if cmplog else "plain"
    program = WORK / subject.name / f"native-{kind}"
    if program.exists():
        return program
    environment = {**os.environ, "AFL_QUIET": "1", **({"AFL_LLVM_CMPLOG": "1"} if cmplog else {})}
    objects = []
    for file in [HERE / "subjects" / "driver.c", *subject.files]:
        objects.append(WORK / "objects" / kind / f"{file.parent.name}-{file.stem}.o")
        objects[-1].parent.mkdir(parents=True, exist_ok=True)
        if not objects[-1].exists():
            subprocess.run(["afl-clang-fast", "-O2", "-w", "-g0", "-c", *subject.flags, file,
                            "-o", objects[-1]], check=True, env=environment)
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["afl-clang-fast", *objects, "-lm", "-o", program], check=True, env=environment)
    return program
