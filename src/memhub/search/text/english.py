"""The English word lists of the tokeniser."""


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# "may" is missing on purpose: it is also a month.
STOP_WORDS = _listed("""
    a about above after again against all also am an and another any anything are as at be because
    been before being below between both but by can cannot could did do does doing done down during
    each either else ever every few for from further had has have having he her here hers herself
    him himself his how i if in into is it its itself just let me might mine more most much must my
    myself neither no nor not of off on once only onto or other ought our ours ourselves out over
    own please same shall she should so some something such than that the their theirs them
    themselves then there these they this those though through to too under until up upon us very
    was we were what whatever when where whether which while who whom whose why will with within
    would yet you your yours yourself yourselves
""")

# A message is small talk when it has one of these, and nothing else but FILLERS and stop words.
PLEASANTRIES = _listed("""
    absolutely afternoon agree agreed ah aha ahead alright amazing apologies appreciate appreciated
    appreciation awesome brilliant bye certainly cheers continue cool correct cya definitely evening
    exactly excellent fantastic farewell fine glad good goodbye goodnight gotcha grateful gratitude
    great greetings ha haha hello helpful hey heya hi hiya hm hmm howdy indeed k kk later lgtm lol
    lovely maybe morning nah negative nevermind nice night no nope noted np oh ok okay oops perfect
    pleasure proceed right sorry sounds sup super sure sweet thank thankful thanks thx true ty
    understand understood welcome wonderful wow ya yay yea yeah yep yes yo yup
    arigato bonjour ciao danke gracias grazie hallo hola merci obrigada obrigado oui salut
    alles bene bien bitte bueno capito certo chiaro claro daccord dank entendido genial klar mille
    muchas ottimo parfait perfecto perfeito perfekt perfetto prima vale vielen
    спасибо привет 你好 您好 谢谢 謝謝 好的 再见 ありがとう こんにちは 감사합니다 안녕하세요
    谢谢你 多谢 收到 明白 明白了 早上好 晚上好 晚安 辛苦了
""")

# Each counts as a pleasantry, though its words alone may be a subject.
SET_PHRASES = (
    r"makes sense|never mind|no worries|see you (?:soon|tomorrow)|(?:good|great|nice) job"
    r"|merci beaucoup|danke (?:schon|sehr)|guten (?:morgen|tag|abend)|gute nacht|buenos dias"
    r"|buenas (?:tardes|noches)|muito obrigad[oa]|большое спасибо|спасибо большое"
    r"|ありがとうございます|(?:hi|hey|hello|morning|thanks|thank you) hermes"
)

FILLERS = _listed("""
    actually answer answering assistance awful bunch buddy care carry chat chatting course day
    enough everything false friend get give given go goes going got help helped helping idea info
    information keep kind kindly know letting look looks lot lots make makes man many mate meet
    million mind need needed never new now one problem providing quite really reply response say
    see seems sense soon speak speaking still stop take talk talked talking tell telling thing
    things think time today tomorrow ton totally try trying want way well work worked works worries
    wrong
""")

# What a suffix stemmer cannot see. Forms that are also common nouns (left, saw, rose) stay out.
IRREGULAR = dict(
    pair.split(":")
    for pair in _listed("""
        ate:eat eaten:eat became:become began:begin begun:begin bought:buy broke:break broken:break
        brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
        drank:drink drawn:draw drew:draw driven:drive drove:drive dug:dig fed:feed feet:foot
        fell:fall fallen:fall felt:feel flew:fly flown:fly forgot:forget forgotten:forget
        fought:fight found:find froze:freeze frozen:freeze gave:give given:give goes:go gone:go
        went:go got:get gotten:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide
        hung:hang kept:keep knew:know known:know learnt:learn lent:lend lost:lose made:make men:man
        meant:mean met:meet mice:mouse paid:pay ran:run ridden:ride rode:ride said:say sang:sing
        sung:sing sat:sit seen:see sent:send shown:show slept:sleep sold:sell sown:sow spent:spend
        spoke:speak spoken:speak stole:steal stolen:steal stood:stand swam:swim taken:take took:take
        taught:teach teeth:tooth thought:think threw:throw thrown:throw told:tell woke:wake
        women:woman won:win wore:wear worn:wear written:write wrote:write
    """)
)
