"""The parsers that are measured: their unmodified Debian sources, and native builds for AFL++."""
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build"
WORK = BUILD / "bench" / "seeds"
EMBEDDED = ["nanopb", "lwip", "mbedtls"]
NAMES = ["jsmn", "cjson", "libcsv", "http-parser", "expat", "libxml2", "libxslt", *EMBEDDED]
CORTEX_M = ["-mcpu=cortex-m4", "-mthumb"]
# The native build cannot run on a Cortex-M, but it can have its char and its enums.
LIKE_CORTEX_M = ["-funsigned-char", "-fshort-enums"]

XML_FILES = """SAX2 buf chvalid dict encoding entities error globals hash list parser parserInternals threads
    tree uri valid xmlIO xmlmemory xmlregexp xmlsave xmlstring xmlunicode xpath""".split()
XML_OPTIONS = ["--with-minimum", "--without-python", "--without-lzma", "--without-zlib",
               "--with-tree", "--with-output", "--with-xpath",
               "--with-valid", "--with-regexps", "--with-sax1", "--with-push", "--with-html"]
XSLT_OPTIONS = ["--without-python", "--without-crypto", "--without-debug", "--without-debugger",
                "--without-profiler", "--without-plugins"]
LWIP_OPTIONS = """NO_SYS=1 LWIP_NETCONN=0 LWIP_SOCKET=0 SYS_LIGHTWEIGHT_PROT=0 LWIP_STATS=0 LWIP_NOASSERT
    MEM_LIBC_MALLOC=1 MEMP_MEM_MALLOC=1 MEM_ALIGNMENT=8 TCP_QUEUE_OOSEQ=0""".split()
MBEDTLS_FILES = """asn1parse bignum constant_time md oid pk pk_wrap pkparse platform_util rsa rsa_internal
    sha256 x509 x509_crt""".split()
MBEDTLS_OPTIONS = """ASN1_PARSE_C BIGNUM_C MD_C OID_C PK_C PK_PARSE_C PKCS1_V15 RSA_C SHA256_C
    X509_CRT_PARSE_C X509_USE_C""".split()


@dataclass
class Subject:
    name: str
    files: list[Path]
    flags: list[str]
    analysis_flags: list[str]
    native_flags: list[str]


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


def empty_headers(package: str, names: list[str]) -> str:
    """The flag that finds them. They stand for the configuration headers that a firmware supplies."""
    folder = WORK / "configured" / package
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return f"-I{folder}"


def embedded_library(name: str) -> tuple[list[Path], list[str]]:
    source = fetch(name)
    if name == "nanopb":
        files = [source / f"pb_{stem}.c" for stem in ("common", "decode", "encode")]
        return files, [f"-I{source}", f"-I{BUILD.parent}/firmware-shim/include"]
    if name == "lwip":
        stems = "apps/mqtt/mqtt core/def core/ipv4/ip4_addr core/mem core/memp core/pbuf".split()
        flags = [f"-I{source}/src/include", empty_headers(name, ["lwipopts.h", "arch/cc.h"])]
        return [source / "src" / f"{stem}.c" for stem in stems], flags + [f"-D{o}" for o in LWIP_OPTIONS]
    flags = [f"-I{source}/include", '-DMBEDTLS_CONFIG_FILE="mbedtls/check_config.h"']
    files = [source / "library" / f"{stem}.c" for stem in MBEDTLS_FILES]
    return files, flags + [f"-DMBEDTLS_{option}" for option in MBEDTLS_OPTIONS]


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
    files, flags = embedded_library(name) if name in EMBEDDED else library(name)
    own_flags = (CORTEX_M, LIKE_CORTEX_M) if name in EMBEDDED else ([], [])
    return Subject(name, [HERE / "subjects" / f"{name}.c", *files], flags, *own_flags)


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
            subprocess.run(["afl-clang-fast", "-O2", "-w", "-g0", "-c", *subject.flags, *subject.native_flags,
                            file, "-o", objects[-1]], check=True, env=environment)
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["afl-clang-fast", *objects, "-lm", "-o", program], check=True, env=environment)
    return program


def sanitized(subject: Subject) -> Path:
    """A native build that fails where C leaves the result undefined."""
    program = WORK / subject.name / "native-sanitized"
    if not program.exists():
        subprocess.run(["clang-19", "-w", "-fsanitize=address,bounds,shift", "-fno-sanitize-recover=all",
                        *subject.flags, *subject.native_flags, HERE / "subjects" / "driver.c", *subject.files,
                        "-lm", "-o", program], check=True)
    return program
