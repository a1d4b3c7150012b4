apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backfills.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: Backfill
    listKind: BackfillList
    plural: backfills
    singular: backfill
    shortNames:
    - bf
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
    - name: Total
      type: integer
      jsonPath: .status.total
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Succeeded
      type: integer
      jsonPath: .status.succeeded
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Kept
      type: integer
      jsonPath: .status.kept
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Runs or reruns past periods of some Jobs, and of those that depend on them.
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
              jobs:
                description: The Jobs whose periods to run, in this namespace.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                      or digit
                maxItems: 100
                minItems: 1
                type: array
              ranges:
                description: Which periods, in each Job's zone. They may precede its `start`, and end at the Backfill's creation.
                items:
                  properties:
                    from:
                      description: The first plan date or local time.
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?(Z|[-+][0-9]{2}:[0-9]{2})?)?$')
                        message: must be a date such as 2027-01-05, or a time such as 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00
                    to:
                      description: The last one; a date includes its whole day.
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?(Z|[-+][0-9]{2}:[0-9]{2})?)?$')
                        message: must be a date such as 2027-01-05, or a time such as 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00
                  required:
                  - from
                  - to
                  type: object
                maxItems: 100
                minItems: 1
                type: array
              downstream:
                description: 'Also runs every period in this namespace that depends on these, transitively, SelfDependent
                  chains included. Default: false.'
                type: boolean
              existing:
                description: 'What to do with periods that have run before. Default: RerunUnsuccessful.'
                enum:
                - RerunUnsuccessful
                - Rerun
                - Keep
                type: string
              forceSuccess:
                description: 'Marks the periods that have not succeeded as done, and runs nothing. It needs the verb `confirm`.
                  Default: false.'
                type: boolean
              requestedBy:
                description: Who asked for it, for the history. With the admission policy it must be the caller's own name.
                maxLength: 512
                type: string
              note:
                description: Why, for the history.
                maxLength: 256
                type: string
              concurrency:
                description: Periods at once per Job, beside the live ones. Without it they share the Job's limit, live periods
                  first.
                maximum: 128
                minimum: 1
                type: integer
              order:
                description: 'A SelfDependent Job always goes oldest first, one period at a time. Default: OldestFirst.'
                enum:
                - OldestFirst
                - NewestFirst
                type: string
              stopOnFailure:
                description: 'Starts nothing more once a period has failed. Default: false.'
                type: boolean
              parameters:
                description: Literal values, each given to the Jobs that declare that parameter.
                maxProperties: 64
                type: object
                additionalProperties:
                  maxLength: 32768
                  type: string
              ignoreDependencies:
                description: 'Waits for no upstream period other than those that a Backfill is going to run. Default: false.'
                type: boolean
              ignoreObjects:
                description: 'Does not wait for the Jobs'' `waitForObjects`. Default: false.'
                type: boolean
              suspend:
                description: 'Starts nothing more until it is false again. Default: false.'
                type: boolean
              cancel:
                description: 'Stops the Backfill''s running periods and ends it. Default: false.'
                type: boolean
            required:
            - jobs
            - ranges
            type: object
          status:
            description: What the operator has observed.
            default:
              observedGeneration: -1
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
              phase:
                description: Pending, Running, Suspended, Succeeded, Failed, Canceled or NothingToRun.
                type: string
              reason:
                description: The cause of the phase, as one word.
                type: string
              message:
                description: What the Backfill is doing or waiting for, or how it ended.
                type: string
              total:
                description: The periods that it covers.
                type: integer
              running:
                description: Those whose instance it has taken and is unfinished.
                type: integer
              succeeded:
                description: Those that it ran and that succeeded.
                type: integer
              failed:
                description: Those that it ran and that did not.
                type: integer
              canceled:
                description: How many of `failed` were canceled. Absent for none.
                type: integer
              skipped:
                description: How many of `failed` were skipped. Absent for none.
                type: integer
              kept:
                description: Those that `existing` left as they were.
                type: integer
              jobs:
                description: What is left to do for each Job.
                items:
                  properties:
                    name:
                      description: The Job.
                      type: string
                    uid:
                      description: 'Its UID: a new Job of the same name is another Job.'
                      type: string
                    remaining:
                      description: Ranges of plan time, as first/last, whose periods have not been counted yet.
                      items:
                        type: string
                      type: array
                    stale:
                      description: Ranges whose periods are rerun whatever their outcome, since their inputs are.
                      items:
                        type: string
                      type: array
                    ran:
                      description: Ranges whose periods it has run.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              staleDependants:
                description: The Jobs, as namespace/name, that it leaves with stale periods.
                items:
                  type: string
                type: array
              stalePeriods:
                description: Periods that were built on a result that it replaces, and that it does not rerun. Upstream first.
                items:
                  properties:
                    namespace:
                      description: The Job's namespace.
                      type: string
                    job:
                      description: The Job.
                      type: string
                    from:
                      description: The first plan time.
                      type: string
                    to:
                      description: The last plan time.
                      type: string
                    periods:
                      description: How many periods that is.
                      type: integer
                    command:
                      description: The command that reruns them.
                      type: string
                  required:
                  - namespace
                  - job
                  - from
                  - to
                  - periods
                  - command
                  type: object
                type: array
              stalePeriodsOmitted:
                description: How many more stretches there are than the 100 in `stalePeriods`.
                type: integer
              affected:
                description: Until it ends, the periods that were built on a result that it means to replace.
                items:
                  properties:
                    namespace:
                      description: The Job's namespace.
                      type: string
                    job:
                      description: The Job.
                      type: string
                    ranges:
                      description: Ranges of plan time, as first/last.
                      items:
                        type: string
                      type: array
                  required:
                  - namespace
                  - job
                  - ranges
                  type: object
                type: array
            type: object
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.total) || (self.spec.jobs == oldSelf.spec.jobs && self.spec.ranges
            == oldSelf.spec.ranges && (has(self.spec.downstream) && self.spec.downstream) == (has(oldSelf.spec.downstream)
            && oldSelf.spec.downstream) && (has(self.spec.forceSuccess) && self.spec.forceSuccess) == (has(oldSelf.spec.forceSuccess)
            && oldSelf.spec.forceSuccess) && (has(self.spec.existing) ? self.spec.existing : ''RerunUnsuccessful'') == (has(oldSelf.spec.existing)
            ? oldSelf.spec.existing : ''RerunUnsuccessful''))'
          message: jobs, ranges, downstream, existing and forceSuccess are fixed once a Backfill has begun; create another
            Backfill
    selectableFields:
    - jsonPath: .status.phase
