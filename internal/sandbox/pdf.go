package sandbox

import (
	"bytes"
	"fmt"
	"net/http"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// serveInvoicePDF answers an invoice's invoice_pdf with its lines as text.
func (s *Sandbox) serveInvoicePDF(w http.ResponseWriter, r *http.Request) {
	var invoice stripefake.InvoiceState
	if stripefake.Try(func() { invoice = s.Shop.InvoiceState(r.PathValue("id")) }) != nil {
		s.render(w, r, "missing", nil, errNoPage)
		return
	}
	lines := []string{"Invoice " + invoice.ID + ", from paidup's sandbox", ""}
	for _, l := range invoice.Lines {
		lines = append(lines, l.Description+": "+money(invoice.Currency, l.Amount))
	}
	w.Header().Set("Content-Type", "application/pdf")
	_, _ = w.Write(pdf(append(lines, "", "Amount: "+money(invoice.Currency, invoice.AmountDue)+", "+invoice.Status))) // A client that has gone needs no answer.
}

// pdf returns a document of one page, as long as its lines need. What Windows-1252 lacks is left blank.
func pdf(lines []string) []byte {
	const margin, leading = 50, 16 // points
	height := max(842, 2*margin+leading*len(lines))
	text := fmt.Sprintf("BT /F 11 Tf %d TL %d %d Td", leading, margin, height-margin)
	for _, line := range lines {
		encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(line) // Nothing is left to fail on.
		text += fmt.Sprintf(" <%x> Tj T*", encoded)
	}
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 %d] /Resources << /Font << /F 4 0 R >> >> /Contents 5 0 R >>", height),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s ET\nendstream", len(text)+len(" ET"), text),
	}
	file, offsets := bytes.NewBufferString("%PDF-1.4\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		offsets += fmt.Sprintf("%010d 00000 n \n", file.Len())
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(file, "xref\n0 %d\n%strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, offsets, file.Len())
	return file.Bytes()
}
