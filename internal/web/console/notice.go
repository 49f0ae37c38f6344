package console

import (
	"fmt"
	"net/http"
	"strings"
)

const (
	// noticeSeconds outlasts the redirect that a notice follows.
	noticeSeconds = 60
	// noticeShown replaces a notice that has been shown.
	noticeShown = "shown"
	// noticeFormat parts a notice from its warning, and cuts them to what a 4 KB cookie holds at four bytes a character.
	noticeFormat = "%.300s\x00%.400s"
)

// redirect leads to a page. A notice goes with it in a cookie that the page
// uses up, so that neither a reload nor Back tells old news.
func (v *visit) redirect(route string, p place) {
	if p.Notice != "" {
		http.SetCookie(v.w, v.noticeCookie(v.session.secret.seal(fmt.Sprintf(noticeFormat, p.Notice, p.Warning)), noticeSeconds))
	}
	http.Redirect(v.w, v.r, v.url(route, p), http.StatusSeeOther)
}

// takeNotice returns what the last action did, once.
//
// Chromium keeps even a no-store page for Back, unless a cookie changes after it has loaded. So
// the page that shows a notice only spoils the cookie, and the page after it drops the cookie.
func (v *visit) takeNotice() (notice, warning string) {
	cookie, err := v.r.Cookie(v.noticeCookie("", 0).Name)
	switch {
	case err != nil || v.r.Method != http.MethodGet:
		return "", ""
	case cookie.Value == noticeShown:
		http.SetCookie(v.w, v.noticeCookie("", -1))
		return "", ""
	}
	http.SetCookie(v.w, v.noticeCookie(noticeShown, 0))
	text, _ := v.session.secret.open(cookie.Value) // Another session's is no news.
	notice, warning, _ = strings.Cut(text, "\x00")
	return notice, warning
}

func (v *visit) noticeCookie(value string, maxAge int) *http.Cookie {
	c := v.cookie(v.r, value)
	c.Name, c.MaxAge = c.Name+"-notice", maxAge
	return c
}
