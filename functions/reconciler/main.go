// The reconciler runs every minute: it catches what was missed, and delivers notifications.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

func main() {
	lambda.Start(app.InLambda(lambdaio.Init()).Reconciler.Tick)
}
