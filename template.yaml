AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: paidup turns Stripe's webhooks into entitlements.

Parameters:
  StripeMode:
    Type: String
    Description: Which of Stripe's modes this stack serves. Deploy one stack for each.
    AllowedValues: [test, live]
    Default: test
  AlarmEmail:
    Type: String
    Description: Optional. An address to send alarms to. AWS first asks it to confirm.
    Default: ""
    AllowedPattern: ^$|^[^@\s<>]+@[^@\s<>]+$
    ConstraintDescription: must be empty or one email address
  NotifyUrl:
    Type: String
    Description: Optional. Your app's URL for signed notifications.
    Default: ""
    AllowedPattern: ^$|^https://\S+$
    ConstraintDescription: must be empty or an https URL
  EmailFrom:
    Type: String
    Description: Optional. An address verified in SES, from which customers are told of failed payments.
    Default: ""
    AllowedPattern: ^$|^[^@\s<>]+@[^@\s<>]+$
    ConstraintDescription: must be empty or one email address, with no display name
  Console:
    Type: String
    Description: Whether to serve the support console at /console.
    AllowedValues: ["true", "false"]
    Default: "false"
  LogRetentionDays:
    Type: Number
    Description: How long the functions' logs are kept.
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Default: 30
  ExistingTable:
    Type: String
    Description: Optional. The name of a table to use instead of the stack's own, such as one restored from a backup.
    Default: ""
    AllowedPattern: ^$|^[A-Za-z0-9_.-]{3,255}$
    ConstraintDescription: must be empty or a table's name, not its ARN
  ApiRateLimit:
    Type: Number
    Description: Access checks a second, and as many again for the other routes under /v1 together. More get 429.
    MinValue: 1
    Default: 500
  WebhookRateLimit:
    Type: Number
    Description: Deliveries a second, at most five for each unit of Lambda's concurrency quota. More get 429, and Stripe sends them again.
    MinValue: 1
    Default: 50
  StripeReadsPerSecond:
    Type: Number
    Description: Calls to Stripe a second for a backlog of renewals. 0 means 40 in live mode and 10 in test mode.
    MinValue: 0
    Default: 0
  # These three defaults suit an account whose quota is ten: see "Capacity" in docs/operations.md.
  ProcessorConcurrency:
    Type: Number
    Description: How many batches of the events that someone may be waiting for are applied at once.
    MinValue: 2
    MaxValue: 1000
    Default: 2
  RoutineConcurrency:
    Type: Number
    Description: How many batches of renewals and retries are applied at once.
    MinValue: 2
    MaxValue: 1000
    Default: 2
  NotifierConcurrency:
    Type: Number
    Description: How many batches of notifications are sent to NotifyUrl at once.
    MinValue: 2
    MaxValue: 1000
    Default: 2
  # Off by default, since any reservation fails the deploy in an account whose quota is ten.
  ApiReservedConcurrency:
    Type: Number
    Description: Concurrency set aside for the api function, which is also the most that it can use. 0 sets none aside.
    MinValue: 0
    Default: 0

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasNotifyUrl: !Not [!Equals [!Ref NotifyUrl, ""]]
  HasEmailFrom: !Not [!Equals [!Ref EmailFrom, ""]]
  HasConsole: !Equals [!Ref Console, "true"]
  HasExistingTable: !Not [!Equals [!Ref ExistingTable, ""]]
  HasApiReservation: !Not [!Equals [!Ref ApiReservedConcurrency, "0"]]
  InChina: !Equals [!Ref "AWS::Partition", aws-cn]
  InGovCloud: !Equals [!Ref "AWS::Partition", aws-us-gov]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [arm64]
    MemorySize: 128
    Environment:
      Variables:
        PAIDUP_STACK_NAME: !Ref AWS::StackName
        PAIDUP_MODE: !Ref StripeMode
        PAIDUP_TABLE: !If [HasExistingTable, !Ref ExistingTable, !Ref Table]
        PAIDUP_QUEUE_URL: !Ref Queue
        PAIDUP_ROUTINE_QUEUE_URL: !Ref RoutineQueue
        PAIDUP_DLQ_URL: !Ref DeadLetterQueue
        PAIDUP_NOTIFICATION_QUEUE_URL: !If [HasNotifyUrl, !Ref NotificationQueue, ""]
        PAIDUP_READS_PER_SECOND: !Ref StripeReadsPerSecond
        PAIDUP_ROUTINE_CONCURRENCY: !Ref RoutineConcurrency
        # CloudFormation cannot make a SecureString. paidup setup stores the secrets under this path.
        PAIDUP_SECRETS_PATH: !Sub /paidup/${AWS::StackName}
        PAIDUP_NOTIFY_URL: !Ref NotifyUrl
        PAIDUP_EMAIL_FROM: !Ref EmailFrom
        PAIDUP_CONSOLE: !Ref Console
        # Empty means the real service. They are declared so that sam local can set them.
        PAIDUP_AWS_ENDPOINT: ""
        PAIDUP_STRIPE_URL: ""

Resources:
  Gateway:
    Type: AWS::Serverless::HttpApi
    Properties:
      # Each route has an allowance of its own, and may spend one second's worth at once.
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ApiRateLimit, ThrottlingBurstLimit: !Ref ApiRateLimit}
      # A stage keeps the settings of a route that has gone, and later updates then fail. So these routes
      # exist whatever the parameters, and with the console off the api function answers 404 on its two.
      RouteSettings:
        POST /webhooks/stripe: {ThrottlingRateLimit: !Ref WebhookRateLimit, ThrottlingBurstLimit: !Ref WebhookRateLimit}
        # Ample for a support team.
        ANY /console: {ThrottlingRateLimit: 20, ThrottlingBurstLimit: 50}
        ANY /console/{proxy+}: {ThrottlingRateLimit: 20, ThrottlingBurstLimit: 50}
      # Only the gateway sees a request that was throttled. The line holds nothing that a caller wrote.
      AccessLogSettings:
        DestinationArn: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${GatewayLogs}
        Format: '{"id":"$context.requestId","route":"$context.routeKey","status":"$context.status"}'

  GatewayLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      # Groups under this prefix share one entry in the account's log delivery policy, whose size is limited.
      LogGroupName: !Sub /aws/vendedlogs/paidup/${AWS::StackName}/gateway
      RetentionInDays: !Ref LogRetentionDays

  # It stays in the stack while ExistingTable is set, so clearing that parameter goes back to it.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: lpk, AttributeType: S}
        - {AttributeName: lsk, AttributeType: S}
        - {AttributeName: dpk, AttributeType: S}
        - {AttributeName: dsk, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: lists
          KeySchema: [{AttributeName: lpk, KeyType: HASH}, {AttributeName: lsk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: due
          KeySchema: [{AttributeName: dpk, KeyType: HASH}, {AttributeName: dsk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-events.fifo
      FifoQueue: true
      # These two are high-throughput mode.
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      # Six times the processor's timeout, as AWS advises.
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        # The processor gives up first, and records why. This catches what it cannot read or record.
        maxReceiveCount: 100

  # Renewals and retries have a lane of their own, so that a buyer never waits behind them.
  RoutineQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-routine.fifo
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      # By then the other lane has usually read the purchase, and this one need not.
      DelaySeconds: 5
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 100

  # It only hurries notifications along. The table holds each until it is delivered, so this needs no dead-letter queue.
  NotificationQueue:
    Type: AWS::SQS::Queue
    Condition: HasNotifyUrl
    Properties:
      QueueName: !Sub ${AWS::StackName}-notifications
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      # After a minute a notification is the reconciler's.
      MessageRetentionPeriod: 300

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      # 14 days, the most that SQS allows.
      MessageRetentionPeriod: 1209600
      # Only paidup dlq receives here. If it is killed, what it held is soon back.
      VisibilityTimeout: 30

  # The receiver is public, so it can reach only the ledger, the queue and the signing secret.

  Receiver:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      Description: Verifies Stripe's webhooks, records them and queues them.
      CodeUri: functions/receiver
      Role: !GetAtt ReceiverRole.Arn
      LoggingConfig: {LogGroup: !Ref ReceiverLogs}
      # Outlasts one stalled call to AWS. After a failure Stripe sends the event again.
      Timeout: 15
      Events:
        Webhook:
          Type: HttpApi
          Properties: {ApiId: !Ref Gateway, Method: POST, Path: /webhooks/stripe}

  ReceiverLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /paidup/${AWS::StackName}/receiver
      RetentionInDays: !Ref LogRetentionDays

  ReceiverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: receiver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${ReceiverLogs}:*
              - Effect: Allow
                Action: ["dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
                  - !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {"dynamodb:LeadingKeys": ["event#*"]}
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/stripe-webhook-secret
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Queue.Arn, !GetAtt RoutineQueue.Arn]

  # IAM has no action for a DynamoDB transaction: each put, delete and check in it is authorised by itself.
  # A query of the table and one of its indexes are for different resources.

  Processor:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      Description: Applies the events on both queues.
      CodeUri: functions/processor
      Role: !GetAtt ProcessorRole.Arn
      LoggingConfig: {LogGroup: !Ref ProcessorLogs}
      # Room for a batch of ten purchases when Stripe is slow.
      Timeout: 60
      # It sends an event on to its own routine queue at most twice. But Lambda counts hops by invocation, so
      # events that share batches would add to each other's count, and at 16 Lambda would stop them.
      RecursiveLoop: Allow
      Events:
        Events:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref ProcessorConcurrency}
        Routine:
          Type: SQS
          Properties:
            Queue: !GetAtt RoutineQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref RoutineConcurrency}

  ProcessorLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /paidup/${AWS::StackName}/processor
      RetentionInDays: !Ref LogRetentionDays

  ProcessorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: processor
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${ProcessorLogs}:*
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/stripe-api-key
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                Resource: [!GetAtt Queue.Arn, !GetAtt RoutineQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt DeadLetterQueue.Arn, !GetAtt RoutineQueue.Arn]
              - !If
                - HasNotifyUrl
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: !GetAtt NotificationQueue.Arn
                - !Ref AWS::NoValue

  Notifier:
    Type: AWS::Serverless::Function
    Condition: HasNotifyUrl
    Metadata:
      BuildMethod: go1.x
      # The variables are shared by all functions, so one of them tests this function's own condition again.
      cfn-lint: {config: {ignore_checks: [W1028]}}
    Properties:
      Description: Sends the app each notification as soon as it is committed.
      CodeUri: functions/notifier
      Role: !GetAtt NotifierRole.Arn
      LoggingConfig: {LogGroup: !Ref NotifierLogs}
      Timeout: 30
      Events:
        Notifications:
          Type: SQS
          Properties:
            Queue: !GetAtt NotificationQueue.Arn
            # A larger batch would have to be waited for.
            BatchSize: 10
            ScalingConfig: {MaximumConcurrency: !Ref NotifierConcurrency}

  NotifierLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasNotifyUrl
    Properties:
      LogGroupName: !Sub /paidup/${AWS::StackName}/notifier
      RetentionInDays: !Ref LogRetentionDays

  NotifierRole:
    Type: AWS::IAM::Role
    Condition: HasNotifyUrl
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: notifier
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${NotifierLogs}:*
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
                  - !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {"dynamodb:LeadingKeys": ["account#*"]}
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/notification-secret
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt NotificationQueue.Arn

  Reconciler:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      Description: Catches what was missed, compares with Stripe, sends emails and retries notifications.
      CodeUri: functions/reconciler
      Role: !GetAtt ReconcilerRole.Arn
      LoggingConfig: {LogGroup: !Ref ReconcilerLogs}
      # One whole core, which Lambda gives at this size. A comparison decodes pages of Stripe's lists, and needs under 128 MB.
      MemorySize: 1769
      # A longer comparison saves its cursor, and a later run goes on from there.
      Timeout: 300
      # The next minute's run is the retry.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        Tick:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  ReconcilerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /paidup/${AWS::StackName}/reconciler
      RetentionInDays: !Ref LogRetentionDays

  ReconcilerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: reconciler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${ReconcilerLogs}:*
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/stripe-api-key
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/*
                  - !Sub ${Table.Arn}/index/*
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Queue.Arn, !GetAtt RoutineQueue.Arn]
              - !If
                - HasNotifyUrl
                - Effect: Allow
                  Action: ssm:GetParameter
                  Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/notification-secret
                - !Ref AWS::NoValue
              - !If
                - HasNotifyUrl
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: !GetAtt NotificationQueue.Arn
                - !Ref AWS::NoValue
              # The verified identity may be the address or its domain, and may have a default configuration set.
              - !If
                - HasEmailFrom
                - Effect: Allow
                  Action: ses:SendEmail
                  Resource:
                    - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                    - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                  Condition:
                    StringEquals: {"ses:FromAddress": !Ref EmailFrom}
                - !Ref AWS::NoValue

  Api:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      Description: Serves the app, and the support console if that is switched on.
      CodeUri: functions/api
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      # Just inside the gateway's 30 seconds, so that the caller gets our own error.
      Timeout: 29
      ReservedConcurrentExecutions: !If [HasApiReservation, !Ref ApiReservedConcurrency, !Ref "AWS::NoValue"]
      Events:
        # A route of their own gives access checks their own allowance and alarm.
        AccessChecks:
          Type: HttpApi
          Properties: {ApiId: !Ref Gateway, Method: GET, Path: /v1/entitlements}
        App:
          Type: HttpApi
          Properties: {ApiId: !Ref Gateway, Method: ANY, Path: "/v1/{proxy+}"}
        ConsoleHome:
          Type: HttpApi
          Properties: {ApiId: !Ref Gateway, Method: ANY, Path: /console}
        ConsolePages:
          Type: HttpApi
          Properties: {ApiId: !Ref Gateway, Method: ANY, Path: "/console/{proxy+}"}

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /paidup/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${ApiLogs}:*
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
                  - !GetAtt Table.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paidup/${AWS::StackName}/stripe-api-key
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !If
                  - HasExistingTable
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/*
                  - !Sub ${Table.Arn}/index/*
              - !If
                - HasConsole
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: [!GetAtt Queue.Arn, !GetAtt RoutineQueue.Arn]
                - !Ref AWS::NoValue
              - !If
                - HasNotifyUrl
                - Effect: Allow
                  Action: sqs:SendMessage
                  Resource: !GetAtt NotificationQueue.Arn
                - !Ref AWS::NoValue
              # The overview counts the dead letters, and a replay clears its own.
              - !If
                - HasConsole
                - Effect: Allow
                  Action: ["sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"]
                  Resource: !GetAtt DeadLetterQueue.Arn
                - !Ref AWS::NoValue

  # An alarm on a standing condition also says when it is over. One on a count does
  # not: a count goes quiet whether or not its cause has been mended.

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: >-
        An event could not be applied and waits in the dead-letter queue.
        See "Dead letters" in docs/operations.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # A receiver that crashes or is throttled cannot count its own failure, so Lambda's counts are added.
  DeliveriesFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-deliveries-failing
      AlarmDescription: >-
        More than three of Stripe's deliveries failed within an hour, and none succeeded.
        See "Deliveries failing" in docs/operations.md.
      Metrics:
        - Id: failing
          Label: Failed deliveries in an hour with no success
          Expression: IF(FILL(accepted, 0) > 0, 0, FILL(failed, 0) + FILL(crashed, 0) + FILL(throttled, 0))
          ReturnData: true
        - Id: accepted
          ReturnData: false
          MetricStat:
            Metric: {Namespace: paidup, MetricName: DeliveriesAccepted, Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]}
            Stat: Sum
            Period: 3600
        - Id: failed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: paidup, MetricName: DeliveriesFailed, Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]}
            Stat: Sum
            Period: 3600
        - Id: crashed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref Receiver}]}
            Stat: Sum
            Period: 3600
        - Id: throttled
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Receiver}]}
            Stat: Sum
            Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A filter cannot give a metric a fixed dimension, so the namespace names the stack.
  AccessChecksFailed:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref GatewayLogs
      FilterPattern: '{ $.route = "GET /v1/entitlements" && ($.status = "429" || $.status = "5*") }'
      MetricTransformations:
        - {MetricNamespace: !Sub "paidup/${AWS::StackName}", MetricName: AccessChecksFailed, MetricValue: "1"}

  AccessChecksFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-access-checks-failing
      AlarmDescription: >-
        Five or more access checks failed or were throttled within five minutes.
        See "Access checks failing" in docs/operations.md.
      Namespace: !Sub paidup/${AWS::StackName}
      MetricName: AccessChecksFailed
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # 90 minutes is an hour's outage at Stripe, the longest back-off, and time to work off the backlog.
  EventsStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-events-stuck
      AlarmDescription: >-
        An event has been unfinished for over 90 minutes.
        See "Events stuck" in docs/operations.md.
      Namespace: paidup
      MetricName: OldestEventAge
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 5400
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # A replaced key stays cached for five minutes, so its refusals can touch two periods but not three.
  StripeRefusesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stripe-refuses-the-key
      AlarmDescription: >-
        Stripe keeps refusing the API key, or the key lacks a permission.
        See "Stripe refuses the key" in docs/operations.md.
      Namespace: paidup
      MetricName: StripeRefused
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 4
      DatapointsToAlarm: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  PurchasesUnknownAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-stripe-does-not-know-our-purchases
      AlarmDescription: >-
        Stripe says that a purchase does not exist. The key may belong to another account.
        See "Stripe does not know our purchases" in docs/operations.md.
      Namespace: paidup
      MetricName: PurchasesUnknown
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # The age is emitted every minute, so silence means that the reconciler has stopped. But there is also
  # silence before the stack exists, so it counts only in periods when SQS reported on the stack's queue.
  ReconcileOverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reconcile-overdue
      AlarmDescription: >-
        No comparison with Stripe has finished for 26 hours, or the reconciler is not running.
        See "Reconcile overdue" in docs/operations.md.
      Metrics:
        - Id: overdue
          Label: Seconds since a comparison finished
          Expression: IF(FILL(deployed, 0) > 0, FILL(age, 93601), FILL(age, 0))
          ReturnData: true
        - Id: age
          ReturnData: false
          MetricStat:
            Metric: {Namespace: paidup, MetricName: ReconcileAge, Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]}
            Stat: Maximum
            Period: 300
        - Id: deployed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt Queue.QueueName}]}
            Stat: SampleCount
            Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 93600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # An outage at Stripe is not counted. A comparison that fails for another reason does so three times within four minutes.
  ReconcilerFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-reconciler-failing
      AlarmDescription: >-
        Three or more of the reconciler's runs failed within an hour.
        See "Reconciler failing" in docs/operations.md.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Reconciler}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DriftAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-drift-found
      AlarmDescription: >-
        The daily comparison found records that differed from Stripe.
        See "Drift found" in docs/operations.md.
      Namespace: paidup
      MetricName: Drift
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  UnmappedPriceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-price-with-no-plan
      AlarmDescription: >-
        A customer pays for a price that matches no plan in the catalogue.
        See "Price with no plan" in docs/operations.md.
      Namespace: paidup
      MetricName: UnmappedPrices
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  MoneyWithoutAccessAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-money-without-access
      AlarmDescription: >-
        A customer has paid, or is active in Stripe, and gets nothing.
        See "Money without access" in docs/operations.md.
      Namespace: paidup
      MetricName: MoneyWithoutAccess
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # Two hours is an hour's outage, the longest back-off of 30 minutes, and a margin.
  NotificationsStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-notifications-stuck
      AlarmDescription: >-
        A notification has been undelivered for over two hours.
        See "Notifications stuck" in docs/operations.md.
      Namespace: paidup
      MetricName: OldestNotificationAge
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 7200
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards' names are shared by all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {
          "start": "-P1D",
          "widgets": [
            {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
                "${DeadLettersAlarm.Arn}",
                "${DeliveriesFailingAlarm.Arn}",
                "${AccessChecksFailingAlarm.Arn}",
                "${EventsStuckAlarm.Arn}",
                "${StripeRefusesAlarm.Arn}",
                "${PurchasesUnknownAlarm.Arn}",
                "${ReconcileOverdueAlarm.Arn}",
                "${ReconcilerFailingAlarm.Arn}",
                "${DriftAlarm.Arn}",
                "${UnmappedPriceAlarm.Arn}",
                "${MoneyWithoutAccessAlarm.Arn}",
                "${NotificationsStuckAlarm.Arn}"]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Deliveries from Stripe", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["paidup", "DeliveriesAccepted", "Stack", "${AWS::StackName}"],
                ["paidup", "DeliveriesFailed", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RoutineQueue.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Oldest unfinished work, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["paidup", "OldestEventAge", "Stack", "${AWS::StackName}"],
                ["paidup", "OldestNotificationAge", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Refusals by Stripe", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["paidup", "StripeRefused", "Stack", "${AWS::StackName}"],
                ["paidup", "PurchasesUnknown", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Seconds since a comparison finished", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["paidup", "ReconcileAge", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Drift and findings", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["paidup", "Drift", "Stack", "${AWS::StackName}"],
                ["paidup", "MoneyWithoutAccess", "Stack", "${AWS::StackName}"],
                ["paidup", "UnmappedPrices", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/ApiGateway", "Count", "ApiId", "${Gateway}"],
                ["paidup/${AWS::StackName}", "AccessChecksFailed"],
                ["AWS/ApiGateway", "4xx", "ApiId", "${Gateway}"],
                ["AWS/ApiGateway", "5xx", "ApiId", "${Gateway}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function errors and throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/Lambda", "Errors", "FunctionName", "${Receiver}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${Processor}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${Reconciler}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${Api}"],
                ["AWS/Lambda", "Throttles", "FunctionName", "${Receiver}"],
                ["AWS/Lambda", "Throttles", "FunctionName", "${Processor}"],
                ["AWS/Lambda", "Throttles", "FunctionName", "${Reconciler}"],
                ["AWS/Lambda", "Throttles", "FunctionName", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function duration, 99th percentile", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
                ["AWS/Lambda", "Duration", "FunctionName", "${Receiver}"],
                ["AWS/Lambda", "Duration", "FunctionName", "${Processor}"],
                ["AWS/Lambda", "Duration", "FunctionName", "${Reconciler}"],
                ["AWS/Lambda", "Duration", "FunctionName", "${Api}"]]}}
          ]
        }

Outputs:
  Url:
    Description: Where your app calls the API.
    Value: !Sub https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  WebhookUrl:
    Description: Where Stripe posts events. paidup setup registers it.
    Value: !Sub https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhooks/stripe
  TableName:
    Description: The table in service.
    Value: !If [HasExistingTable, !Ref ExistingTable, !Ref Table]
  QueueUrl:
    Description: The queue of events.
    Value: !Ref Queue
  RoutineQueueUrl:
    Description: The queue of renewals and retries.
    Value: !Ref RoutineQueue
  NotificationQueueUrl:
    Condition: HasNotifyUrl
    Description: The queue of new notifications.
    Value: !Ref NotificationQueue
  DeadLetterQueueUrl:
    Description: The queue of events that could not be applied.
    Value: !Ref DeadLetterQueue
  SecretsPath:
    Description: The SSM path that the secrets are under.
    Value: !Sub /paidup/${AWS::StackName}
  AlarmTopicArn:
    Description: The SNS topic that alarms go to.
    Value: !Ref AlarmTopic
  DashboardUrl:
    Description: The CloudWatch dashboard.
    Value: !Sub
      - https://${Host}/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
      - Host: !If [InChina, console.amazonaws.cn, !If [InGovCloud, console.amazonaws-us-gov.com, console.aws.amazon.com]]
