"""The subjects of the search benchmark: where each one's sources are, and how they are compiled."""

from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Subject:
    adapter: str  # under subjects/
    package: str = ""  # a Debian source package
    folder: str = "."  # of the sources, within it
    scored: tuple[str, ...] = ()  # the files whose edges count; by default, the adapter
    others: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()  # folders, beside that of the sources
    headers: dict[str, str] = field(default_factory=dict)  # those that the package's own build would write
    buffer: int = 256  # bytes: the longest input, for feeler and for libFuzzer
    without: str = ""  # a patch in debian/patches that is taken out, which brings a bug back
    sanitized: bool = False
    counts_libc: bool = True  # whether the counter also runs inside memcmp() and its like


def files(names: str, pattern: str = "{}.c") -> tuple[str, ...]:
    return tuple(map(pattern.format, names.split()))


def defines(names: str, pattern: str = "{}") -> tuple[str, ...]:
    return files(names, "-D" + pattern)


def empty(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "")


TEXT = {
    "cjson": Subject("cjson.c", "cjson", scored=("cJSON.c",)),
    "libcsv": Subject("libcsv.c", "libcsv", scored=("libcsv.c",)),
    "jsmn": Subject("jsmn.c", scored=(str(ROOT / "boards/targets/jsmn.c"),)),
    "expat": Subject(
        "expat.c",
        "expat",
        "expat/lib",
        files("xmlparse xmlrole xmltok"),
        flags=defines("XML_DTD XML_NS XML_CONTEXT_BYTES=1024 BYTEORDER=1234 XML_POOR_ENTROPY"),
        headers=empty("expat_config.h"),
    ),
    "http-parser": Subject("http-parser.c", "http-parser", scored=("http_parser.c",)),
    "lua": Subject(
        "lua.c",
        "lua5.4",
        "src",
        files("llex lparser lcode"),
        files("lapi lauxlib lctype ldebug ldo ldump lfunc lgc lmem lobject lopcodes lstate lstring ltable")
        + files("ltm lundump lvm lzio"),
        defines("LUA_USE_POSIX"),
    ),
    "tiny": Subject("tiny.c"),
}

GPSD_DRIVERS = """AIVDM EARTHMATE EVERMORE GARMINTXT GARMIN GEOSTAR GREIS ITRAX NAVCOM NMEA0183 NMEA2000
    ONCORE OCEANSERVER RTCM104V2 RTCM104V3 SIRF SKYTRAQ SUPERSTAR2 TNT TRIPMATE TSIP UBLOX ZODIAC"""
GPSD = Subject(
    "debian/gpsd.c",
    "gpsd",
    scored=files("packet isgps crc24q", "gpsd/{}.c"),
    others=("drivers/driver_rtcm2.c", "drivers/driver_greis_checksum.c"),
    flags=defines(GPSD_DRIVERS, "{}_ENABLE") + defines("_GNU_SOURCE GPSD_CONFIG_H MAX_DEVICES=1"),
    includes=("include",),
    headers=empty("gpsd_config.h packet_names.h"),
)
LWIP = Subject(
    "debian/mqtt.c",
    "lwip",
    "src",
    others=files("pbuf def mem memp", "core/{}.c"),
    flags=defines("NO_SYS=1 LWIP_NETCONN=0 LWIP_SOCKET=0 SYS_LIGHTWEIGHT_PROT=0 LWIP_STATS=0 LWIP_NOASSERT")
    + defines("MEM_LIBC_MALLOC=1 MEMP_MEM_MALLOC=1 MEM_ALIGNMENT=8 PBUF_POOL_FREE_OOSEQ=0"),
    includes=("include",),
    headers=empty("lwipopts.h arch/cc.h"),
)
MODBUS = Subject(
    "debian/modbus.c",
    "libmodbus",
    "src",
    files("modbus modbus-rtu modbus-data"),
    flags=defines("nanosleep=skip_sleep") + defines("MAJOR=3 MINOR=1 MICRO=6", "LIBMODBUS_VERSION_{}"),
    headers={"config.h": "", "modbus-version.h": '#define LIBMODBUS_VERSION_STRING "3.1.6"\n'},
    buffer=260,
)
NGHTTP2_FILES = """buf callbacks extpri frame hd hd_huffman hd_huffman_data helper http map mem option
    outbound_item pq priority_spec queue ratelim rcbuf session stream submit time"""
BINARY = {
    "modbus": MODBUS,
    "nghttp2": Subject(
        "debian/nghttp2.c",
        "nghttp2",
        "lib",
        files(NGHTTP2_FILES, "nghttp2_{}.c"),
        flags=defines("HAVE_ARPA_INET_H HAVE_TIME_H"),
        includes=("includes",),
        headers=empty("nghttp2/nghttp2ver.h"),
    ),
    "nanopb": Subject("debian/nanopb.c", "nanopb", scored=files("pb_decode pb_common")),
    "gpsd": GPSD,
    "mqtt": replace(LWIP, flags=LWIP.flags + defines("MQTT_VAR_HEADER_BUFFER_LEN=300")),
}

# Not for developing the search: they show how it does on code that it was not tuned on.
HELD_OUT = {
    "coap": Subject(
        "held-out/coap.c",
        "libcoap3",
        scored=files("pdu coap_option encode", "src/{}.c"),
        others=("src/mem.c",),
        flags=defines("ASSERT_H MALLOC SYSLOG_H ARPA_INET_H NETINET_IN_H SYS_SOCKET_H LIMITS_H", "HAVE_{}")
        + defines("COAP_CLIENT_SUPPORT COAP_SERVER_SUPPORT"),
        includes=("include",),
        headers=empty("coap_config.h"),
    ),
    "mosquitto": Subject(
        "held-out/mosquitto.c",
        "mosquitto",
        scored=files("property_mosq packet_datatypes utf8_mosq", "lib/{}.c"),
        others=("lib/memory_mosq.c",),
        includes=("lib", "include", "deps"),
    ),
}

# Each has a published bug. Its control, NAME-patched, is the same with Debian's fix in place.
REAL_BUGS = {
    "CVE-2022-0367": replace(
        MODBUS,
        scored=files("modbus modbus-tcp modbus-data"),
        flags=MODBUS.flags + defines("OVER_TCP"),
        without="0001-modbus_reply-fix-copy-paste-error-in-sanity-check-fi.patch",
    ),
    "CVE-2025-67268": replace(
        GPSD, adapter="debian/nmea2000.c", scored=(), others=(), buffer=258, without="CVE-2025-67268.patch"
    ),
    "CVE-2020-8597": replace(
        LWIP,
        adapter="debian/eap.c",
        scored=("netif/ppp/eap.c",),
        others=LWIP.others + ("netif/ppp/polarssl/md5.c",),
        flags=LWIP.flags + defines("PPP_SUPPORT=1 PPPOS_SUPPORT=1 EAP_SUPPORT=1"),
        buffer=1500,
        without="CVE-2020-8597",
    ),
    "CVE-2023-32307": Subject(
        "debian/stun.c",
        "sofia-sip",
        "libsofia-sip-ua",
        ("stun/stun_common.c",),
        flags=defines("SU_DEBUG_MAX=-1"),
        includes=("stun", "su"),
        headers={
            "config.h": "#include <netinet/in.h>\n#include <stdlib.h>\n",
            "sofia-sip/su_configure.h": "".join(
                f"#define SU_{name}\n"
                for name in (
                    *files("STDINT BSDSOCK INLINE SOCKADDR_STORAGE ADDRINFO", "HAVE_{} 1"),
                    *("INLINE inline", "S64_T int64_t", "U64_T uint64_t"),
                )
            )
            + "#define su_inline static inline\n#define SOFIA_ISIZE_T size_t\n"
            + "#define SOFIA_ISSIZE_T long\n#define SOFIA_USIZE_T size_t\n",
        },
        without="0008-stun-add-checks-for-attribute-length-before-read-fro.patch",
    ),
    "CVE-2023-53154": Subject(
        "debian/cjson-bounded.c", "cjson", scored=("cJSON.c",), without="0002-Fix-heap-buffer-overflow.patch"
    ),
    "CVE-2017-16516": Subject(
        "debian/yajl.c",
        "yajl",
        "src",
        files("yajl yajl_alloc yajl_buf yajl_encode yajl_lex yajl_parser"),
        headers={f"yajl/{name}": f"#include <api/{name}>\n" for name in ("yajl_common.h", "yajl_parse.h")},
        without="CVE-2017-16516.patch",
    ),
}

# An input for each, in hex, which shows that the bug is there. No search is given it.
TRIGGERS = {
    "CVE-2022-0367": "000000000000 01 17 0064 0001 0063 0001 02 0000",
    "CVE-2025-67268": "01fa04 0000ff",
    "CVE-2020-8597": "01 01 0200 04 08" + "41" * 506,
    "CVE-2023-32307": "0001 0004" + "00" * 16 + "0003 0000",
    "CVE-2023-53154": b'{"a":1,'.hex(),
    "CVE-2017-16516": rb'"\ud800\\x"'.hex(),
}

OWN = {
    "frames": Subject("frames.c"),
    "bugs": Subject("bugs.c"),
    "count-at-limit": Subject("count-at-limit.c", buffer=300),
    "length-then-judge": Subject("length-then-judge.c"),
    "line-then-keyword": Subject("line-then-keyword.c"),
    "line-then-keyword-opaque": Subject("line-then-keyword.c", counts_libc=False),
    "nine-states": Subject("nine-states.c"),
}

SUBJECTS = {
    **TEXT,
    **BINARY,
    **HELD_OUT,
    **OWN,
    **{name: replace(bug, sanitized=True) for name, bug in REAL_BUGS.items()},
    **{f"{name}-patched": replace(bug, sanitized=True, without="") for name, bug in REAL_BUGS.items()},
}
