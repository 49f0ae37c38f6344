package stripefake

import (
	"fmt"
	"net/http"
)

const invalidRequest = "invalid_request_error"

// apiError is an error reply, or a PaymentIntent's last_payment_error.
type apiError struct {
	status  int
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
	Param   string `json:"param,omitempty"`
	Type    string `json:"type"`
}

func (e *apiError) reply() reply {
	return reply{status: e.status, body: encode(struct {
		Error *apiError `json:"error"`
	}{e})}
}

func badRequest(code, param, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, code, fmt.Sprintf(format, args...), param, invalidRequest}
}

func missing(param string) *apiError {
	return badRequest("parameter_missing", param, "Missing required param: %s.", param)
}

func noSuch(k kind, id string) *apiError {
	return &apiError{http.StatusNotFound, "resource_missing", fmt.Sprintf("No such %s: '%s'", k, id), "id", invalidRequest}
}

func lacking(r *http.Request) *apiError {
	message := fmt.Sprintf("The sandbox does not have %s %s. docs/sandbox.md lists the calls that it has; "+
		"for other changes, see paidup sandbox --help.", r.Method, r.URL.Path)
	return &apiError{status: http.StatusNotFound, Message: message, Type: invalidRequest}
}

// refuse ends the handling of a request with an error, as misuse ends a verb.
func refuse(e *apiError) { panic(e) }

// answering returns what handle does, or else the error with which it refused the request or misused a verb.
func answering(handle func() any) (body any, err *apiError) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *apiError:
			err = cause
		case Misuse:
			err = badRequest("", "", "%v", cause)
		default:
			panic(cause)
		}
	}()
	return handle(), nil
}

func forbidden(permission string) *apiError {
	message := "The provided key does not have the required permissions for this endpoint. " +
		"Having the '" + permission + "' permission would allow this request to continue."
	return &apiError{status: http.StatusForbidden, Message: message, Type: invalidRequest}
}

// errorFor returns what Stripe typically says with an HTTP status.
func errorFor(status int) *apiError {
	e := &apiError{status: status, Message: http.StatusText(status), Type: invalidRequest}
	switch {
	case status == http.StatusUnauthorized:
		e.Message = "Invalid API Key provided."
	case status == http.StatusNotFound:
		e.Code, e.Message = "resource_missing", "No such object."
	case status == http.StatusTooManyRequests:
		e.Code, e.Message = "rate_limit", "Request rate limit exceeded."
	case status >= http.StatusInternalServerError:
		e.Type, e.Message = "api_error", "An unknown error occurred."
	}
	return e
}
