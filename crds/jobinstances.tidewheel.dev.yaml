apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobinstances.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: JobInstance
    listKind: JobInstanceList
    plural: jobinstances
    singular: jobinstance
    shortNames:
    - ji
    categories:
    - tidewheel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Run
      type: integer
      jsonPath: .status.run
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    - name: Job
      type: string
      jsonPath: .spec.job
      priority: 1
    - name: Plan time
      type: string
      jsonPath: .spec.planTime
      priority: 1
    - name: Started
      type: date
      jsonPath: .status.startedAt
      priority: 1
    - name: Finished
      type: date
      jsonPath: .status.finishedAt
      priority: 1
    schema:
      openAPIV3Schema:
        description: One period or manual start of a Job. Patch its spec to confirm, rerun, cancel or force it.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            description: What is asked for.
            properties:
              job:
                description: The Job to run, in this namespace. It never changes.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter or
                    digit
              planTime:
                description: 'The period''s plan time: RFC 3339, or a date or time in the Job''s zone. Now by default. It
                  never changes.'
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?(Z|[-+][0-9]{2}:[0-9]{2})?)?$')
                  message: must be a date such as 2027-01-05, or a time such as 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00
              run:
                description: 'In git, raise it above `status.run` to rerun. A lower number changes nothing. Default: 1.'
                default: 1
                maximum: 1000000
                minimum: 1
                type: integer
              parameters:
                description: Literal values for parameters that the Job declares.
                maxProperties: 64
                type: object
                additionalProperties:
                  maxLength: 32768
                  type: string
              event:
                description: The message that this instance runs for. It never changes.
                properties:
                  stream:
                    description: A digest that tells the stream from an earlier one of the same name.
                    maxLength: 16
                    type: string
                  partition:
                    description: 'The message''s partition. Default: 0.'
                    minimum: 0
                    type: integer
                  offset:
                    description: 'Its offset, or sequence number. Default: 0.'
                    minimum: 0
                    type: integer
                  value:
                    description: The message, as `encoding` says.
                    maxLength: 90000
                    type: string
                  encoding:
                    description: 'text; base64 for bytes that are not text; or position for a message over 64 KiB, which the
                      pod must fetch. Default: text.'
                    enum:
                    - text
                    - base64
                    - position
                    type: string
                  key:
                    description: Its key. One that is not text is `base64:` and its bytes in base64.
                    maxLength: 32768
                    type: string
                  headers:
                    description: Its headers, with values written like `key`.
                    maxProperties: 256
                    type: object
                    additionalProperties:
                      maxLength: 32768
                      type: string
                type: object
              confirmed:
                description: 'Lets this run start, where the Job has `requireConfirmation`. Each run needs its own. Default:
                  false.'
                type: boolean
              confirmedBy:
                description: Who confirmed. With the admission policy it must be the caller's own name.
                maxLength: 512
                type: string
              confirmNote:
                description: Why, for the history.
                maxLength: 256
                type: string
              rerun:
                description: 'Starts the next run of a finished or Paused instance. The operator clears it. Default: false.'
                type: boolean
              rerunBy:
                description: Who asked for the rerun. With the admission policy it must be the caller's own name.
                maxLength: 512
                type: string
              rerunNote:
                description: Why, for the history.
                maxLength: 256
                type: string
              rerunFrom:
                description: With a rerun, redoes this node and those after it, or all for "*". It lasts for one run.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                  message: must be '*' or a name of lower-case letters, digits and '-', starting and ending with a letter
                    or digit
              cancel:
                description: 'Stops the instance''s pods, then ends it as Canceled. Default: false.'
                type: boolean
              canceledBy:
                description: Who canceled. With the admission policy it must be the caller's own name.
                maxLength: 512
                type: string
              cancelNote:
                description: Why, for the history.
                maxLength: 256
                type: string
              forceSuccess:
                description: 'Stops the instance''s pods, then marks it Succeeded, which releases its dependants. Default:
                  false.'
                type: boolean
              forcedBy:
                description: Who forced it. With the admission policy it must be the caller's own name.
                maxLength: 512
                type: string
              forceNote:
                description: Why, for the history.
                maxLength: 256
                type: string
              ignoreDependencies:
                description: 'Starts without waiting for upstream Jobs. It lasts for one run. Default: false.'
                type: boolean
              skipNodes:
                description: Nodes to pass over; those after them go on. It lasts for one run.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    message: must be a name of lower-case letters, digits and '-', starting and ending with a letter or digit
                maxItems: 200
                type: array
              priority:
                description: Replaces the Job's priority for this instance.
                maximum: 1000000
                minimum: -1000000
                type: integer
            required:
            - job
            type: object
            x-kubernetes-validations:
            - message: job never changes
              rule: self.job == oldSelf.job
            - message: planTime never changes
              rule: has(self.planTime) == has(oldSelf.planTime) && (!has(self.planTime) || self.planTime == oldSelf.planTime)
            - message: event never changes
              rule: has(self.event) == has(oldSelf.event) && (!has(self.event) || self.event == oldSelf.event)
          status:
            description: What the operator has observed.
            default:
              observedGeneration: -1
              phase: Scheduled
              message: waiting for its plan time
            properties:
              observedGeneration:
                description: The generation of the spec that this status answers.
                type: integer
              conditions:
                description: The standard conditions.
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it speaks of.
                      type: integer
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              internalError:
                description: The operator keeps failing on this object. The `Ready` condition has the cause.
                type: boolean
              run:
                description: The number of the run.
                type: integer
              phase:
                description: Scheduled, Waiting, WaitingConfirmation, Queued, Running, Paused, Succeeded, Failed, Canceled
                  or Skipped.
                type: string
              reason:
                description: The cause of the phase, as one word.
                type: string
              message:
                description: What the run is doing or waiting for, or how it ended.
                type: string
              startedAt:
                description: When it passed its last gate.
                type: string
              finishedAt:
                description: When it ended.
                type: string
              confirmedBy:
                description: Who confirmed it.
                type: string
              forcedBy:
                description: Who forced it.
                type: string
              rerunBy:
                description: Who asked for it, if it is a rerun or a backfill.
                type: string
              canceledBy:
                description: Who canceled it.
                type: string
              planTime:
                description: The plan time, in the Job's zone.
                type: string
              dueTime:
                description: 'When the run may start: the plan time, unless the calendar moved it.'
                type: string
              requestedAt:
                description: When this rerun was asked for.
                type: string
              waitingForObjectsSince:
                description: When the run reached `waitForObjects`.
                type: string
              gate:
                description: The gate that holds the run, or that ended it before it started.
                properties:
                  name:
                    description: The gate.
                    type: string
                  needs:
                    description: 'What it needs of the period in `blockedBy`: that it ends, or its outputs. Absent if that
                      has failed.'
                    enum:
                    - End
                    - Outputs
                    type: string
                  field:
                    description: The field of the spec that it objects to.
                    type: string
                  object:
                    description: The address of the object that it waits for.
                    type: string
                  nodes:
                    description: The run's first nodes, each with the task group in whose queue it waits.
                    type: object
                    additionalProperties:
                      type: string
                type: object
                x-kubernetes-map-type: atomic
              blockedBy:
                description: The object that a waiting instance waits for.
                properties:
                  kind:
                    description: The kind of the object.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                  name:
                    description: Its name. An instance may not exist yet, or no longer.
                    type: string
                  job:
                    description: For an instance, its Job.
                    type: string
                  planTime:
                    description: For an instance, its plan time.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              stuck:
                description: Set while an attempt does not start, end or stop as it should, so that a person must look.
                properties:
                  reason:
                    description: NotStarting, Lingering, NodeLost or CannotStop.
                    type: string
                  message:
                    description: What holds the run and what clears it, for people.
                    type: string
                  node:
                    description: The node of the run that is held. Absent if `pod` is that of a deleted run, whose slot this
                      one waits for.
                    type: string
                  pod:
                    description: Its pod, if it has one. After NodeLost or CannotStop, deleting that by force ends the attempt.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              mode:
                description: Normal, DryRun or Skip.
                type: string
              decidedBy:
                description: The rule, calendar or field that set the mode.
                type: string
              notRun:
                description: This run executed nothing, and shows the outcome that its period had on record.
                type: boolean
              restored:
                description: The instance was restored from a copy in which this run was unfinished, so its outcome is Unknown.
                type: boolean
              uid:
                description: The UID of the instance that this status was written for. Another one shows that it was restored.
                type: string
              late:
                description: Whether the run has missed the Job's deadline.
                type: boolean
              confirmed:
                description: Whether the operator has seen this run's confirmation.
                type: boolean
              inputs:
                description: A digest of `parameters`, `skipNodes` and `rerunFrom`, to withdraw a confirmation when they change.
                type: string
              toConfirm:
                description: What a confirmation is for, until the run starts. If any of it changes, the confirmation is withdrawn.
                properties:
                  revision:
                    description: The ControllerRevision with the pods that would run.
                    type: string
                  definition:
                    description: A digest of that, apart from its task groups.
                    type: string
                  parameters:
                    description: The values that they would get, by name, or by node/name where nodes differ. Absent if over
                      8 KiB.
                    type: object
                    additionalProperties:
                      type: string
                  expressions:
                    description: The parameters whose values are not known yet, since they read an unfinished upstream or
                      an earlier node.
                    type: object
                    additionalProperties:
                      type: string
                  digests:
                    description: Of the values that read no upstream, and then, once the dependencies are met, of all.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              confirmationWithdrawn:
                description: 'What changed after the last confirmation: the instance''s steering, the Job, or the values of
                  parameters.'
                enum:
                - Steering
                - Job
                - Values
                type: string
              revision:
                description: The ControllerRevision that this run executes.
                type: string
              steering:
                description: What steered this run.
                properties:
                  parameters:
                    description: The instance's parameters when the run started.
                    type: object
                    additionalProperties:
                      type: string
                  ignoreDependencies:
                    description: Whether the run ignored its dependencies.
                    type: boolean
                  skipNodes:
                    description: The nodes that it was told to pass over.
                    items:
                      type: string
                    type: array
                  rerunFrom:
                    description: The node that it was told to redo.
                    type: string
                  confirmedBy:
                    description: Who confirmed it.
                    type: string
                  forcedBy:
                    description: Who forced it.
                    type: string
                  rerunBy:
                    description: Who asked for it, if it is a rerun or a backfill.
                    type: string
                  canceledBy:
                    description: Who canceled it.
                    type: string
                  notes:
                    description: What those people noted.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-map-type: atomic
              upstreams:
                description: The upstream runs that this run used.
                items:
                  properties:
                    job:
                      description: The upstream Job.
                      type: string
                    namespace:
                      description: Its namespace, if that is another.
                      type: string
                    first:
                      description: The plan time of the first period waited for.
                      type: string
                    last:
                      description: The plan time of the last.
                      type: string
                    phase:
                      description: How the last one had ended.
                      type: string
                    runs:
                      description: The newest of those periods that still had an instance.
                      items:
                        properties:
                          instance:
                            description: The upstream instance.
                            type: string
                          run:
                            description: Its run at the time.
                            type: integer
                        required:
                        - instance
                        - run
                        type: object
                      type: array
                    outputs:
                      description: The last one's outputs, if an expression reads them.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    outputsText:
                      description: '`outputs` as JSON, if they hold a value that a tool may alter as it writes the status
                        back, such as null.'
                      type: string
                    outputsLost:
                      description: The last one wrote outputs, and they are no longer kept.
                      type: boolean
                  type: object
                type: array
              earlierUpstreams:
                description: The upstream periods that the run before matched, until this one has its own.
                items:
                  properties:
                    job:
                      description: The upstream Job.
                      type: string
                    namespace:
                      description: Its namespace, if that is another.
                      type: string
                    first:
                      description: The plan time of the first period waited for.
                      type: string
                    last:
                      description: The plan time of the last.
                      type: string
                    phase:
                      description: How the last one had ended.
                      type: string
                    runs:
                      description: The newest of those periods that still had an instance.
                      items:
                        properties:
                          instance:
                            description: The upstream instance.
                            type: string
                          run:
                            description: Its run at the time.
                            type: integer
                        required:
                        - instance
                        - run
                        type: object
                      type: array
                    outputs:
                      description: The last one's outputs, if an expression reads them.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    outputsText:
                      description: '`outputs` as JSON, if they hold a value that a tool may alter as it writes the status
                        back, such as null.'
                      type: string
                    outputsLost:
                      description: The last one wrote outputs, and they are no longer kept.
                      type: boolean
                  type: object
                type: array
              nodes:
                description: Each node that the run has reached, by name.
                type: object
                x-kubernetes-map-type: atomic
                additionalProperties:
                  properties:
                    phase:
                      description: Queued, Starting, Running, Retrying, Succeeded, Failed, Canceled or Skipped.
                      type: string
                    reason:
                      description: The cause of the phase, as one word.
                      type: string
                    message:
                      description: The cause of the phase, for people.
                      type: string
                    attempt:
                      description: The number of the latest attempt.
                      type: integer
                    batchJob:
                      description: The batch/v1 Job of the latest attempt.
                      type: string
                    taskGroup:
                      description: The task group whose slot it holds or waits for.
                      type: string
                    startedAt:
                      description: When the latest attempt was submitted.
                      type: string
                    finishedAt:
                      description: When it ended.
                      type: string
                    retryAt:
                      description: When the next attempt is due.
                      type: string
                    parametersDigest:
                      description: A digest of the parameters that the latest attempt got. A rerun that would give it others
                        redoes it.
                      type: string
                    kept:
                      description: It succeeded in an earlier run, and this run did not redo it.
                      type: boolean
                    slowCreation:
                      description: A request to create its batch Job may be under way for up to 34 s, which a new leader waits
                        out.
                      type: boolean
                    stopping:
                      description: The attempt has run out of time, or its work has ended, and its pod is being stopped.
                      type: boolean
                    container:
                      description: The container whose failure ended the latest attempt.
                      type: string
                    outputs:
                      description: The JSON object that the pod wrote to /dev/termination-log.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    outputsText:
                      description: '`outputs` as JSON, if they hold a value that a tool may alter as it writes the status
                        back, such as null.'
                      type: string
                    failures:
                      description: The last few failed attempts before the latest.
                      items:
                        properties:
                          attempt:
                            description: The attempt's number.
                            type: integer
                          reason:
                            description: Why it failed, as one word.
                            type: string
                          message:
                            description: Why it failed, for people.
                            type: string
                        type: object
                      type: array
                  type: object
              previousRuns:
                description: The last few earlier runs.
                items:
                  properties:
                    run:
                      description: The number of the run.
                      type: integer
                    phase:
                      description: Scheduled, Waiting, WaitingConfirmation, Queued, Running, Paused, Succeeded, Failed, Canceled
                        or Skipped.
                      type: string
                    reason:
                      description: The cause of the phase, as one word.
                      type: string
                    message:
                      description: What the run is doing or waiting for, or how it ended.
                      type: string
                    startedAt:
                      description: When it passed its last gate.
                      type: string
                    finishedAt:
                      description: When it ended.
                      type: string
                    confirmedBy:
                      description: Who confirmed it.
                      type: string
                    forcedBy:
                      description: Who forced it.
                      type: string
                    rerunBy:
                      description: Who asked for it, if it is a rerun or a backfill.
                      type: string
                    canceledBy:
                      description: Who canceled it.
                      type: string
                  type: object
                type: array
            type: object
        x-kubernetes-validations:
        - rule: '!has(self.spec.rerun) || !self.spec.rerun || (oldSelf.hasValue() && ((has(oldSelf.value().spec.rerun) &&
            oldSelf.value().spec.rerun) || (has(oldSelf.value().status) && has(oldSelf.value().status.phase) && oldSelf.value().status.phase
            in [''Canceled'', ''Failed'', ''Paused'', ''Skipped'', ''Succeeded''] && has(oldSelf.value().status.run) && oldSelf.value().status.run
            >= oldSelf.value().spec.run)))'
          message: 'spec.rerun: only a finished or Paused instance can be rerun; wait for this run to end, or cancel it'
          optionalOldSelf: true
        - rule: self.spec.run == oldSelf.spec.run || (has(oldSelf.status) && has(oldSelf.status.phase) && oldSelf.status.phase
            in ['Canceled', 'Failed', 'Paused', 'Skipped', 'Succeeded']) || (has(oldSelf.status) && has(oldSelf.status.run)
            && self.spec.run <= oldSelf.status.run)
          message: 'spec.run: only a finished or Paused instance can be rerun; wait for this run to end, or cancel it'
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.job
    - jsonPath: .status.internalError
    - jsonPath: .spec.rerun
    - jsonPath: .spec.run
