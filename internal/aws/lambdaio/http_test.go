package lambdaio_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

// overTheWire passes a value through JSON, as Lambda does in both directions.
func overTheWire[T any](t *testing.T, value T) (back T) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func FuzzHTTP(f *testing.F) {
	f.Add("POST", "/webhooks/stripe", "t=1,v1=aa,v0=bb", []byte("{\n \"a\": \"专业版 🎉\"}"))
	f.Add("GET", "/v1/entitlements?account=%zz;&", "", []byte{})
	f.Add("", "../%00 //", " , ", []byte{0xff, 0xfe, 0})
	f.Fuzz(func(t *testing.T, method, target, signature string, body []byte) {
		event := overTheWire(t, lambdaio.GatewayEvent(method, target, http.Header{"Stripe-Signature": {signature}}, body))
		echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Stripe-Signature"); utf8.ValidString(signature) && got != signature {
				t.Errorf("the header %q arrived as %q", signature, got)
			}
			if _, err := io.Copy(w, r.Body); err != nil {
				t.Error(err)
			}
		})
		response, err := lambdaio.HTTP(echo)(t.Context(), event)
		response = overTheWire(t, response)
		got := []byte(response.Body)
		if err == nil && response.IsBase64Encoded {
			got, err = base64.StdEncoding.DecodeString(response.Body)
		}
		if err != nil || response.StatusCode != http.StatusOK || !bytes.Equal(got, body) {
			t.Errorf("%q came back as %q, with %d and %v", body, got, response.StatusCode, err)
		}

		// Whatever the path, a router must be able to answer it.
		if response, _ := lambdaio.HTTP(http.NewServeMux())(t.Context(), event); response.StatusCode < 300 {
			t.Errorf("an empty router answered %d", response.StatusCode)
		}
	})
}

func TestCookiesAndTheFirstStatus(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, cookie := range r.Cookies() {
			http.SetCookie(w, cookie)
		}
		w.WriteHeader(http.StatusSeeOther)
		w.WriteHeader(http.StatusOK)
	})
	cookies := []string{"a=1", "b=2"}
	response, err := lambdaio.HTTP(handler)(t.Context(), events.APIGatewayV2HTTPRequest{Cookies: cookies})
	if err != nil || response.StatusCode != http.StatusSeeOther || !slices.Equal(response.Cookies, cookies) {
		t.Errorf("got %+v, %v", response, err)
	}
}
