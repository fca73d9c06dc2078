// The 1,200 words of 2 to 10 letters that occur in the largest share of files among Debian 12's C
// library and Linux headers and Python's standard library, with repeated lines counted once. The
// list is as counted: no word was added for any parser.
#include "host/search/guided/words.hpp"

namespace feeler::guided {
namespace {

constexpr ByteView word_list =
    "for the to of in is and from if with be this not define name by or use as ifndef return all it are on "
    "that set type used an get no none can def only endif data struct int file which len class value import "
    "at but python error will we when number self should must have size one include version max so any list "
    "has raise linux may default init true new module code other sys first object function do values read "
    "using bytes info see time false elif string start instead these flags add also current bits format id "
    "was append user end mode some support out py up same more defined types write check call returns "
    "create does str into don after its note base each non there before args copyright argument like then "
    "here length bit open than except char method else while case long given interface result join path "
    "line make isinstance they next you specific header flag exception need without available specified "
    "called returned level functions key otherwise names character valueerror two last because range since "
    "single input message re system following count order attribute del msg empty cannot been always state "
    "match already mapping contains source either output just directly where remove errors passed os "
    "optional invalid space close copy index io address zero buffer never possible tuple instance them "
    "above arguments map test process both mask encoding standard between doesn found such handle items "
    "unsigned old replace find text valid split most block now about reserved kernel methods hasattr access "
    "structure change special objects group print whether needed control status different per supported try "
    "files assert part clear being ignore codec local getattr offset byte org dict sequence global event "
    "even raised min protocol entry update added internal what until based required device run generated "
    "done pass way fd want typeerror right unknown enum command uses full decode addr strings context field "
    "created send parse allow lower request through provided filename characters com left another their "
    "still attributes original encode num parameter back calls would multiple including startswith super "
    "stream below api too could written repr xxx maximum over useful register means work common short avoid "
    "point ascii generic memory off exit second socket binary running timeout currently example prefix "
    "target contain stop removed keep parameters keys deprecated software arg exists containing compile pop "
    "raw those how reference form least calling once search dir program free simple wait expected fields "
    "mark were reset present options skip defaults public during sub issue lines later limit operation "
    "classes func loop load cache many err directory extra content signal small thread break attr necessary "
    "exc http cmd windows real via main unicode utf dev parent strip provide null supports table future "
    "extended itself txt existing variable provides additional might etc accept normal descriptor actually "
    "integer yield details array extension failed named connection fail convert sure store debug constants "
    "ignored modules unless entries double requires ensure needs takes raises allowed bad setting well "
    "override port library pad subclass exist package enable posix unix link element const previous total "
    "closed messages helper ioctl gnu root general kwargs under item within numbers option changed received "
    "nothing warnings extend exceptions obj filter modify initial parser us stderr sorted stdout reading "
    "three times sets low float allows complete shared doc letter sent know handling host less void magic "
    "cls headers made frame usage results contents top platform versions rfc xa actual delete stack val "
    "returning cases spec warn queue every place seconds warning parts various action buf isn unused safe "
    "select missing bool anything behavior log got ext starting events changes child implement driver "
    "assume xf ip dictionary specify strict however instances take iso put oserror keyword look similar "
    "extern xff ok indicates flush elements our definition defines position section associated handler "
    "matching inc down compatible typedef disable sizeof pid correct insert negative purpose latin https "
    "particular rb callable ll namespace lock help longer yet res exec stat endswith your st active iter xb "
    "again high own encoded explicitly rather identifier equivalent really final escape tell lambda word "
    "wrapper enabled caller tests arbitrary backward mappings resource regular fixed private gets prevent "
    "gencodec sign relative throw matches dot abc server according upper determine op related generate plus "
    "author xd stored feature pair newline though traceback config sort known included codecs absolute hash "
    "commands big operations style report force references family writing possibly variables build partial "
    "builtin specifies equal reverse something underlying processing followed depending backwards globals "
    "pos usually pointer network param record exactly iterable save modified continue blocks seen very due "
    "client release fp async asm probably www af built cp enumerate tuples basic dump userspace broken "
    "undefined alias reason response systems location setup implements beginning src de makes happen errno "
    "bpo fails checking trailing xc priority separate includes iow foundation structures functools pep page "
    "lookup appear external argv legacy codes rest wrap hook member large union supplied le mod fast "
    "capital inside enough requested shift xe works counter let registered failure lists testing syntax won "
    "pending ff wrong leading around ve license perform mac shutdown connect pattern cause effect width "
    "passing attempt resulting meaning packet whitespace ior padding net features query unique rstrip "
    "manager direct requests parsing custom rights groups stdin checks tag able extensions starts sep ipv "
    "static readline much pre bind stuff simply params cpu follow algorithm indicate threading zip comment "
    "greater opened en therefore adds turn success bar foo aligned pipe date execution disabled bound "
    "please words fix hdr remote imported eof display ex delay require ns subclasses difference creates "
    "better chain initialize doing unspec members ready sock transfer property go adding core vendors "
    "remaining nested creating considered entire represents node execute conversion positive updated "
    "follows uid environ deleted util paths unexpected sync payload seek win condition proto callback had "
    "html compare minimum slots receive creation handled desired together iowr taken clock likely kind "
    "threads policy timestamp apply multi started iterator whose described random body security fileno "
    "keyerror expression intended minor notify chars pairs resources dst machine converted reduce setattr "
    "working good script separator fs generator derived leave major cancel rules auto show bugs quote req "
    "factory against cc seq checked occurs verbose represent token inline everything macros move replaced "
    "transport ac explicit runs spaces discard indicating cleanup digit give little tree recv fn typically "
    "processes temporary writes compiled switch terminated detect maybe terms dirname chunk permission side "
    "bytearray blocking locale several xfe begin normally executable readable unlink restore clean limits "
    "unit addresses closing things debugging constant nor thus lineno suffix best handles xml enter numeric "
    "trying ones signature rate comments hard interfaces speed abstract ends important amount further ms "
    "email devices executed syscall why loaded url sending programs dummy four endian virtual signals sec "
    "task interrupt getitem omitted dest suitable sockets limited gives opt tcp head service tb wrapped sum "
    "hardware timer blank co properly sense redirect fork ss compat problem accepted sig post itertools "
    "stringio points dependent formatted attrs completed whole addition occur poll builtins platforms step "
    "maxsize hold nr catch abi packets orig digits operator making drop signed assigned segment allocated "
    "finished xaa basename wb loader parsed stats trace bytesio qualname subprocess recursive exact power "
    "thing forward xffff anyway conditions dd disk expect ";

std::vector<ByteView> split_text() {
  std::vector<ByteView> words;
  for (ByteView rest = word_list; !rest.empty(); rest.remove_prefix(words.back().size() + 1)) {
    words.push_back(rest.substr(0, rest.find(' ')));
  }
  return words;
}

}  // namespace

const std::vector<ByteView>& common_words() {
  static const std::vector<ByteView> words = split_text();
  return words;
}

}  // namespace feeler::guided
