// The processor applies the events on both lanes' queues.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

func main() {
	lambda.Start(lambdaio.SQS(app.InLambda(lambdaio.Init()).Processor.Serve))
}
