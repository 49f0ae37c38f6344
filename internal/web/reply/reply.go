// Package reply reads the JSON bodies, and writes the JSON answers and errors, that every route shares.
package reply

import (
	"encoding/json"
	"net/http"
)

// JSON answers with a status and a JSON body.
func JSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// Our own types always encode, so an error here is a client that has left.
	_ = json.NewEncoder(w).Encode(body)
}

// Failure is the body of every error.
type Failure struct {
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// Error answers with a code for programs and a message for people.
func Error(w http.ResponseWriter, status int, code, message string) {
	var body Failure
	body.Error.Code, body.Error.Message = code, message
	JSON(w, status, body)
}
