"""What a mail folder is for, going by its name."""

import re
import unicodedata

INBOX, JUNK, TRASH, DRAFTS, SENT, HAM = "inbox junk trash drafts sent ham".split()
ALL = "all"
"""A folder that shows all mail, such as Gmail's All Mail."""
UNSURE = "unsure"
"""The folder that was given to `sort --unsure`. Without that, its name makes it a VIEW."""
VIEW = "view"
"""A folder to ignore: it shows mail that is kept elsewhere, or holds what is no mail."""


def _names(text: str) -> list[str]:
    return [name.strip() for line in text.strip().splitlines() for name in line.split("|")]


NAMES = {
    JUNK: _names("""
        junk|spam|junk e-mail|junk email|junk mail|junkmail|junk-e-mail|bulk mail|spambox
        spam mail|spamverdacht|unerwünscht|ongewenste e-mail|ongewenst|courrier indésirable
        indésirables|indésirable|éléments indésirables|pourriel|pourriels|correo no deseado
        no deseado|correo basura|correu brossa|posta indesiderata|indesiderata|lixo eletrônico
        lixo eletrónico|lixo electrónico|e-mail de lixo|skräppost|uønsket e-post|uønsket mail
        uønsket post|søppelpost|roskaposti|ruslpóstur|wiadomości-śmieci|niechciane
        nevyžádaná pošta|nevyžiadaná pošta|levélszemét|e-mail nedorit|neželjena pošta
        neželena pošta|rämpspost|gereksiz|gereksiz e-posta|önemsiz e-posta|istenmeyen
        ανεπιθύμητα|ανεπιθύμητη αλληλογραφία|спам|нежелательная почта|небажана пошта|нежелана поща
        ספאם|דואר זבל|البريد غير الهام|الرسائل غير المرغوب فيها|هرزنامه|स्पैम|สแปม|อีเมลขยะ
        thư rác|email sampah|迷惑メール|垃圾邮件|垃圾郵件|垃圾信件|스팸|스팸함|스팸메일함|정크 메일
    """),
    TRASH: _names("""
        trash|bin|deleted|deleted items|deleted messages|deleted mail|wastebasket|recycle bin
        papierkorb|gelöscht|gelöschte elemente|gelöschte objekte|prullenbak|prullenmand
        verwijderde items|corbeille|éléments supprimés|papelera|elementos eliminados|eliminados
        paperera|cestino|posta eliminata|lixeira|lixo|itens excluídos|itens eliminados|reciclagem
        papperskorg|papperskorgen|borttaget|borttagna objekt|papirkurv|slettet post
        slettede elementer|roskakori|poistetut|kosz|elementy usunięte|koš|kôš|odstraněná pošta
        odstránené položky|kuka|törölt elemek|coș de gunoi|coş de gunoi|elemente șterse|smeće
        prügikast|çöp|çöp kutusu|silinmiş öğeler|κάδος απορριμμάτων|διαγραμμένα|корзина|удаленные
        удалённые|кошик|видалені|кошче|אשפה|פריטים שנמחקו|المهملات|العناصر المحذوفة|ถังขยะ|thùng rác
        sampah|ゴミ箱|ごみ箱|削除済みアイテム|已删除|已删除邮件|废纸篓|垃圾桶|垃圾箱|刪除的郵件
        휴지통|지운 편지함
    """),
    DRAFTS: _names("""
        drafts|draft|templates|outbox|unsent messages|scheduled|entwürfe|entwurf|vorlagen
        postausgang|concepten|postvak uit|brouillons|boîte d'envoi|borradores|bandeja de salida
        esborranys|bozze|posta in uscita|rascunhos|caixa de saída|utkast|kladder|kladd|luonnokset
        kopie robocze|wersje robocze|robocze|szkice|koncepty|piszkozatok|ciorne|schițe|skice
        mustandid|taslaklar|πρόχειρα|черновики|исходящие|чернетки|чернови|טיוטות|المسودات|مسودات
        ร่างจดหมาย|thư nháp|draf|下書き|草稿|草稿箱|임시보관함|임시 보관함
    """),
    SENT: _names("""
        sent|sent items|sent messages|sent mail|sent-mail|sentmail|gesendet|gesendete elemente
        gesendete objekte|gesendete nachrichten|verzonden|verzonden items|verzonden berichten
        envoyés|éléments envoyés|messages envoyés|enviados|elementos enviados|enviats|inviata
        inviati|posta inviata|enviadas|itens enviados|e-mails enviados|skickat|skickade
        skickade objekt|sendt|sendt post|sendte elementer|lähetetyt|wysłane|elementy wysłane
        odeslané|odeslaná pošta|odoslané|odoslaná pošta|elküldött|elküldött elemek
        elküldött levelek|trimise|mesaje trimise|elemente trimise|poslano|saadetud|gönderilenler
        gönderilmiş öğeler|gönderilmiş postalar|απεσταλμένα|отправленные|надіслані|изпратени
        נשלח|דואר יוצא|פריטים שנשלחו|البريد المرسل|العناصر المرسلة|ส่งแล้ว|đã gửi|thư đã gửi
        terkirim|送信済み|送信済みメール|送信済みアイテム|已发送|已发送邮件|已发邮件|寄件備份
        보낸편지함|보낸 편지함
    """),
    ALL: _names("""
        all mail|alle nachrichten|alle e-mail|tous les messages|tutti i messaggi|todos os e-mails
        todo o correio|вся почта|すべてのメール|所有邮件|全部郵件|전체보관함
    """),
    VIEW: _names("""
        starred|flagged|snoozed|virtual|notes|calendar|contacts|tasks|sync issues
        conversation history|rss feeds|markiert|notizen|kalender|kontakte|aufgaben|met ster
        destacados|com estrela|помеченные|スター付き|已加星标|별표편지함|unsure
    """),
}
"""In lower case, and for each role the usual name first."""

_ARCHIVES = _names("""
    archive|archives|archived|archiv|archief|archivo|archivio|arquivo|arkiv|arkisto|archiwum|arşiv
    архив|архів|アーカイブ|归档|存档|封存|보관함
""")
_ROLES = {name.casefold(): role for role, names in NAMES.items() for name in names}


def role_by_name(name: str) -> str:
    """Give the role of a folder with this name, as people read it and without its parents."""
    return _ROLES.get(_folded(name), HAM)


def is_archive(name: str) -> bool:
    """Say whether a folder, given with its parents, is for mail that is done with."""
    return any(_folded(level) in _ARCHIVES for level in name.split("/"))


def speaks_of_spam(name: str) -> bool:
    """Say whether a name such as "Missed Spam" or "LearnJunk" has a word for spam in it."""
    words = *NAMES[JUNK], "bulk", "phish", "quarant", "rejects"  # the last is mox's
    return any(word in _folded(name) for word in words)


def _folded(name: str) -> str:
    words = unicodedata.normalize("NFC", name).replace("İ", "i").replace("_", " ").split()
    return " ".join(words).casefold()


def readable_name(name: str, separator: str = "") -> str:
    """Decode a name from IMAP's modified UTF-7 (RFC 3501, 5.1.3), with / between its levels.

    What only looks encoded, as "R&D-notes" does, is left alone.
    """
    levels = name.split(separator) if separator else [name]
    text = "/".join(re.sub(r"&([A-Za-z0-9+,]*)-", _decoded, level) for level in levels)
    return unicodedata.normalize("NFC", text)


def _decoded(run: re.Match[str]) -> str:
    try:
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7") if run[1] else "&"
    except UnicodeDecodeError:
        return run[0]
