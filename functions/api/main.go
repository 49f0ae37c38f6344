// The api function serves the app, and the support console if that is switched on.
package main

import (
	"net/http"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/web/console"
)

func main() {
	lambda.Start(lambdaio.HTTP(routes(app.InLambda(lambdaio.Init()))))
}

// routes wires the console here and not in app, which keeps it out of the other functions.
func routes(a *app.App) http.Handler {
	if !a.Settings.Console {
		return a.API
	}
	pages := console.New(console.Config{
		Store: a.Store, Reader: a.Reader, Ledger: a.Ledger, Now: a.Now,
		Desk: a.Desk, Explainer: a.Explainer, Findings: a.Findings, Keys: a.Keys, Health: a.Health, Reconciler: a.Reconciler, Stack: a.Settings.Stack, Mode: a.Settings.Mode, Log: a.Log,
	})
	mux := http.NewServeMux()
	mux.Handle("/", a.API)
	mux.Handle(console.Path, pages)
	mux.Handle(console.Path+"/", pages)
	return mux
}
