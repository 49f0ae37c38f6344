package sandbox

import (
	"net/http"
	"strings"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// maxForm holds Stripe's most line items and metadata several times over.
const maxForm = 256 << 10

// checkoutMode is a Checkout Session's mode, or "" outside one.
type checkoutMode string

const (
	paymentMode      checkoutMode = "payment"
	subscriptionMode checkoutMode = "subscription"
)

// stripeRoutes serves what an app takes for Stripe: the API, and the hosted pages.
func (s *Sandbox) stripeRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.flushing(s.Shop))
	for _, pattern := range []string{"POST /v1/checkout/sessions", "POST /v1/subscriptions", "POST /v1/subscriptions/{id}", "GET /v1/prices", "GET /v1/prices/{id}"} {
		mux.Handle(pattern, s.flushing(http.HandlerFunc(s.withNamedPrices)))
	}
	mux.Handle(stripefake.CheckoutPath+"{id}", s.hosted(checkoutPage{s}))
	mux.Handle(stripefake.PortalPath+"{id}", s.hosted(portalPage{s}))
	mux.Handle(stripefake.InvoicePath+"{id}", s.hosted(invoicePage{s}))
	mux.HandleFunc("GET "+stripefake.InvoicePath+"{id}"+stripefake.PDFSuffix, s.serveInvoicePDF)
	mux.Handle("GET "+stripefake.ReceiptPath+"{id}", s.hosted(receiptPage{s}))
	return http.MaxBytesHandler(mux, maxForm)
}

// withNamedPrices hands a request to the stand-in, which by then has the catalogue's prices that the request names.
func (s *Sandbox) withNamedPrices(w http.ResponseWriter, r *http.Request) {
	prices, err := s.prices(r.Context())
	if err != nil {
		http.Error(w, s.refusalFor(r, err).Message, http.StatusInternalServerError)
		return
	}
	names := []string{r.PathValue("id")}
	mode := checkoutMode(r.PostFormValue("mode"))
	if strings.HasPrefix(r.URL.Path, "/v1/subscriptions") {
		mode = subscriptionMode
	}
	for field, values := range r.Form {
		if strings.HasPrefix(field, "lookup_keys[") || strings.HasSuffix(field, "][price]") {
			names = append(names, values...)
		}
	}
	for _, name := range names {
		// If another request has just added the price, the stand-in refuses this one, and has it either way.
		_ = stripefake.Try(func() { prices.stockNamed(name, mode) })
	}
	s.Shop.ServeHTTP(w, r)
}
