// The notifier sends the app each notification as soon as it is committed.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

func main() {
	lambda.Start(lambdaio.Notifications(app.InLambda(lambdaio.Init()).Outbox.DeliverNew))
}
