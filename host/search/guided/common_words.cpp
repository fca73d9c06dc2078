// The words of 2 to 10 letters that occur in the largest share of files. tools/common_words.py counts
// them, in these Debian packages, and no word is added for any parser:
//   libc6-dev 2.36-9+deb12u14
//   libpython3.11-minimal 3.11.2-6+deb12u6
//   libpython3.11-stdlib 3.11.2-6+deb12u6
//   linux-libc-dev 6.1.187-1
#include "host/search/guided/words.hpp"

namespace feeler::guided {
namespace {

constexpr ByteView word_list =
    "for the to of in is and from if with be this not define name by or use as ifndef return all it are on "
    "that set type used an get no none can def only endif data struct int file class which len value at "
    "import but python will error we when number self should must have size one include version max so any "
    "list has linux default raise may true init new module code other sys first object function read do "
    "values using info bytes see time elif false string start instead these flags add also current bits id "
    "format was append user end some mode out py support same up more types defined write check call "
    "returns create does str into don after its note base each non there before args copyright except like "
    "then length argument here open bit than char method else while case long given interface result join "
    "path line make they isinstance next you specific header flag exception need without specified called "
    "functions available returned level key otherwise names character valueerror two last because since "
    "range single input message re system following count order del attribute msg empty always cannot been "
    "state already match mapping contains either source output just directly where remove errors os passed "
    "optional invalid space close copy index io address zero buffer never possible tuple arguments instance "
    "test them above map process both encoding mask standard between unsigned doesn found such handle items "
    "text old replace find valid split most block hasattr now about reserved structure kernel access change "
    "methods group objects special whether print needed status different control per supported part try "
    "files assert clear being ignore local codec offset byte org dict sequence even getattr global event "
    "raised min entry update added internal what until based protocol required device run generated done "
    "typeerror pass fd way want unknown right enum command uses full decode strings context field created "
    "addr send allow request lower parse through provided filename com left another their characters still "
    "attributes encode num original back startswith would parameter multiple including calls stream below "
    "api super too could written repr xxx maximum over useful register means short work common avoid point "
    "ascii generic memory off exit binary socket running second timeout currently prefix target contain "
    "example keep keys deprecated software arg stop exists removed containing compile pop parameters those "
    "how reference form raw least calling once dir program free search simple wait expected fields mark "
    "were reset options present skip defaults public during sub issue lines loop later limit operation "
    "classes func load cache many err directory extra content signal small exc thread break attr necessary "
    "http cmd windows utf real via unicode dev parent provide null supports main table future extended "
    "itself strip txt existing variable provides might etc failed store accept normal descriptor actually "
    "integer additional array named connection fail convert sure debug constants entries yield details "
    "extension ignored modules double requires ensure needs unless takes raises allowed bad well setting "
    "port override library pad exist package enable posix unix link element const previous total closed "
    "messages subclass helper ioctl gnu root general kwargs under item within numbers option changed "
    "nothing received warnings extend exceptions obj filter modify initial us stderr sorted stdout reading "
    "three times sets low float allows complete shared parser host doc letter know handling less void magic "
    "cls headers made frame sent usage results contents top platform stack versions rfc xa actual val "
    "returning cases spec action warn every place seconds warning parts queue various missing delete buf "
    "isn unused safe select bool anything behavior oserror log got keyword starting events changes child "
    "implement driver assume xf ip dictionary specify strict however instances take iso put ext look "
    "similar xff extern ok handler elements indicates our definition defines position flush associated "
    "typedef matching section inc down compatible disable sizeof pid help correct negative purpose latin "
    "https particular rb insert callable ll namespace longer yet res exec stat endswith your st active xb "
    "again lock high own encoded explicitly iter rather identifier equivalent really final escape tell "
    "lambda word wrapper enabled caller tests arbitrary backward mappings resource regular fixed upper "
    "private gets prevent gencodec sign relative throw matches abc server according determine traceback op "
    "related sort generate plus author xd dot stored feature pair newline though config known included "
    "codecs absolute big commands operations style report hash family writing possibly variables build "
    "partial builtin force specifies references equal reverse something underlying processing followed "
    "depending backwards globals pos usually pointer network param record exactly iterable save fp modified "
    "continue seen very due enumerate client async probably www af built cp blocks asm tuples basic dump "
    "userspace release broken undefined alias reason response systems location setup implements beginning "
    "src de makes happen errno bpo fails checking trailing xc separate includes priority foundation "
    "structures pep page lookup appear external argv legacy iow codes rest wrap hook member large union "
    "supplied mod fast capital functools inside enough requested shift xe works counter le let registered "
    "failure lists testing syntax won pending ff wrong leading around ve license perform mac shutdown "
    "connect pattern packet cause effect width passing attempt resulting meaning padding net features query "
    "unique readline rstrip manager ior direct requests parsing custom rights groups stdin whitespace "
    "checks tag able extensions starts sep ipv static much pre bind stuff simply cpu follow algorithm "
    "indicate zip comment greater opened en therefore adds turn success bar foo aligned pipe params date "
    "execution disabled bound initialize please threading words fix hdr remote imported display ex delay "
    "require ns subclasses difference eof creates better chain doing unspec members ready sock transfer "
    "property go adding core vendors remaining nested creating considered entire represents node execute "
    "conversion positive updated follows uid environ deleted util paths unexpected sync payload seek win "
    "condition proto callback had html compare minimum desired body receive creation handled together "
    "policy timestamp taken clock likely kind threads iowr apply multi started reduce iterator whose "
    "described random security fileno expression intended minor notify chars pairs resources dst machine "
    "working good script separator fs generator derived slots leave cc major cancel rules auto show bugs "
    "quote req factory macros against seq checked occurs verbose represent converted token inline setattr "
    "everything move replaced transport ac explicit keyerror runs discard indicating cleanup digit give "
    "little tree recv fn typically processes temporary writes compiled switch terminated detect maybe terms "
    "dirname chunk permission side bytearray blocking locale several xfe spaces begin normally limits "
    "executable readable unlink debugging restore clean addresses closing things constant nor thus lineno "
    "suffix unit best handles xml enter numeric trying ones signature rate comments hard interfaces speed "
    "abstract ends important amount further ms email devices executed syscall why loaded url sending "
    "programs dummy four dest endian virtual signals sec task interrupt omitted suitable sockets limited "
    "redirect gives opt tcp head service tb wrapped sum timer blank co properly sense fork ss compat "
    "problem accepted sig hardware post itertools stringio points dependent formatted attrs completed whole "
    "addition occur drop poll builtins platforms step maxsize hold nr catch abi orig digits operator making "
    "trace signed assigned segment allocated xffff finished xaa basename wb packets loader parsed stats "
    "bytesio qualname subprocess recursive exact power thing forward anyway conditions dd disk expect rx ";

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
