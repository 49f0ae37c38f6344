package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"path"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/web/api"
)

//go:embed pages assets
var files embed.FS

// serveAsset needs no session, since the sign-in page uses the assets too.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets/" + path.Base(r.PathValue("name"))
	if r.URL.RequestURI() == assetURL(r.PathValue("name")) {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}

// assetURL changes with the asset's content, so a browser can keep it for good.
func assetURL(name string) string {
	content, _ := files.ReadFile("assets/" + name) // A missing asset is answered with 404.
	return Path + "/assets/" + name + "?v=" + record.Digest(string(content))
}

// frame is what the layout shows around every page. Operator is empty before sign-in.
type frame struct {
	Page, Title            string
	Stack, Operator        string
	Mode                   config.Mode
	Query, Notice, Warning string
}

// show renders one of the files in pages/. A failed attempt sets the status.
func show[T any](v *visit, page, title string, failed attempt, view T) error {
	// A page is parsed for each visit, since its links and forms are the session's own.
	t, err := template.New("layout.html").Funcs(v.funcs(page, title, failed)).ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/lists.html", "pages/"+page+"*.html")
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := t.Execute(&out, view); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(failed.status, http.StatusOK))
	_, _ = out.WriteTo(v.w) // Nothing can be done about a browser that has gone.
	return nil
}

func (v *visit) funcs(page, title string, failed attempt) template.FuncMap {
	f := frame{
		Page: page, Title: title, Stack: v.Stack, Mode: v.Mode, Operator: v.session.operator,
		Query: v.place.Query, Notice: v.place.Notice, Warning: v.place.Warning,
	}
	unshown := failed.Message
	return template.FuncMap{
		// problemFor gives the attempt's error to the form that was sent. Asked with no name, it gives one that no form has shown.
		"problemFor": func(from string) (message string) {
			if from == "" || from == failed.From() {
				message, unshown = unshown, ""
			}
			return message
		},
		"frame":   func() frame { return f },
		"attempt": func() attempt { return failed },
		"token":   v.session.freshToken,
		"asset":   assetURL,
		"panel":   v.renderPanel,
		// about is the page about an id; post and postFor are where this page's forms go.
		"about": func(id string) string { return v.url("account", place{Query: id}) },
		"post":  func(route string) string { return v.url(route, place{Query: f.Query}) },
		"postFor": func(route string, account entitlement.AccountID) string {
			return v.url(route, place{Query: f.Query, Account: account})
		},
		"day": prose.Day, "moment": moment, "until": prose.Until, "count": prose.Count, "words": prose.Words[string], "sentence": prose.Sentence, "featureEnd": featureEnd,
		"money": billing.Money, "number": prose.Number, "list": prose.List, "capital": capital, "term": term,
		"compare": compare, "payments": paymentsOf, "paymentTone": paymentTone,
	}
}

// failureView is the page for a request that could not be answered.
type failureView struct {
	Message string
	// Retry and Fields send a form again, so that an outage loses nothing that was typed.
	Retry  string
	Fields url.Values
}

func (v *visit) failurePage(f api.Failure) {
	view := failureView{Message: f.Message}
	if f.Status >= http.StatusInternalServerError && v.r.Method == http.MethodPost && v.r.ParseForm() == nil {
		view.Retry, view.Fields = v.r.URL.RequestURI(), v.r.PostForm
	}
	v.mustShow(show(v, "failure", http.StatusText(f.Status), attempt{status: f.Status}, view))
}

type signInView struct {
	interrupted
	// ByLink is set where the command has printed a link that signs in.
	ByLink bool
}

func (s *server) signInPage(w http.ResponseWriter, r *http.Request, status int, message string, i interrupted) {
	v := &visit{server: s, w: w, r: r}
	v.mustShow(show(v, "signin", "Sign in", attempt{Message: message, status: status}, signInView{i, s.Loopback != nil}))
}

// mustShow answers in plain text if even the page that reports a problem could not be rendered.
func (v *visit) mustShow(err error) {
	if err != nil {
		f := v.classify(v.r, err)
		http.Error(v.w, f.Message, f.Status)
	}
}
