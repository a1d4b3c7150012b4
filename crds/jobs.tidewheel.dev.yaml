apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobs.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: Job
    listKind: JobList
    plural: jobs
    singular: job
    shortNames:
    - twjob
    - twjobs
    categories:
    - tidewheel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Schedule
      type: string
      jsonPath: .status.schedule
    - name: Next
      type: string
      jsonPath: .status.nextPlanTime
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    - name: Owner
      type: string
      jsonPath: .spec.owner
      priority: 1
    - name: Description
      type: string
      jsonPath: .spec.description
      priority: 1
    schema:
      openAPIV3Schema:
        description: Work that runs once for each period of a schedule, or when started by hand.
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
              template:
                description: A pod template, as in a batch/v1 Job. It is never templated, and `restartPolicy` is always Never.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              container:
                description: 'A container, laid over the template''s first: fields replace, `env` and `volumeMounts` merge
                  by name.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              parameters:
                description: Environment variables whose values may hold {{ expressions }}. A node's are merged over the Job's.
                maxProperties: 64
                type: object
                additionalProperties:
                  maxLength: 32768
                  type: string
              timeout:
                description: The limit on an attempt, from when its container starts. None by default.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                  message: must be a duration such as 90s, 15m, 1h30m or 60d
              startTimeout:
                description: Fails an attempt whose pod is refused or cannot start for this long; 15m by default.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                  message: must be a duration such as 90s, 15m, 1h30m or 60d
              retry:
                description: Further attempts after a failure. Without it there is one attempt.
                properties:
                  limit:
                    description: 'How many more attempts follow a failed one. Default: 1.'
                    maximum: 100
                    minimum: 0
                    type: integer
                  interval:
                    description: 'The pause before each of them. Default: 120s.'
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                      message: must be a duration such as 90s, 15m, 1h30m or 60d
                  onTimeout:
                    description: 'Whether an attempt that ran past `timeout` is retried too. Default: false.'
                    type: boolean
                type: object
              onFailure:
                description: 'What a failed node does to its run: Fail (the default), SkipDependents, Ignore or Pause.'
                enum:
                - Fail
                - SkipDependents
                - Ignore
                - Pause
                type: string
              taskGroup:
                description: The TaskGroup in which each running node takes a slot.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter or
                    digit
              description:
                description: What the Job is for, shown in listings.
                maxLength: 1024
                type: string
              owner:
                description: Who answers for it, shown in listings.
                maxLength: 256
                type: string
              timeZone:
                description: 'The IANA zone in which the schedule and all dates are read. Default: UTC.'
                maxLength: 64
                minLength: 1
                type: string
              schedule:
                description: The Job's periods. Without it the Job runs only when started by hand.
                properties:
                  start:
                    description: No period is earlier. A date, a local date-time or RFC 3339, inclusive. Intervals are counted
                      from it.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?([Zz]|[-+][0-9]{2}:[0-9]{2})?)?$')
                      message: must be a date such as 2027-01-05, or a time such as 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00
                  end:
                    description: No period is later. A date, which includes its whole day, a local date-time or RFC 3339,
                      inclusive.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?([Zz]|[-+][0-9]{2}:[0-9]{2})?)?$')
                      message: must be a date such as 2027-01-05, or a time such as 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00
                  minutely:
                    description: Every so many minutes.
                    properties:
                      every:
                        description: Minutes between plan times.
                        maximum: 1440
                        minimum: 1
                        type: integer
                      from:
                        description: 'The day''s first plan time. Default: 00:00.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                      to:
                        description: 'The latest time of day, inclusive. Default: 23:59.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                      restart:
                        description: Day (default) counts from `from` each day. Hour counts from `from`'s minute each hour.
                          Never counts elapsed time from the schedule's start, and `from` and `to` only filter.
                        enum:
                        - Day
                        - Hour
                        - Never
                        type: string
                      ranges:
                        description: Parts of the day, each with its own interval, in place of the other fields. They may
                          not overlap.
                        items:
                          properties:
                            from:
                              description: 'The range''s first plan time. Default: 00:00.'
                              maxLength: 5
                              type: string
                              x-kubernetes-validations:
                              - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                                message: must be a time of day from 00:00 to 23:59
                            to:
                              description: 'The latest time of day in the range, inclusive. Default: 23:59.'
                              maxLength: 5
                              type: string
                              x-kubernetes-validations:
                              - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                                message: must be a time of day from 00:00 to 23:59
                            every:
                              description: Minutes between plan times.
                              maximum: 1440
                              minimum: 1
                              type: integer
                          required:
                          - every
                          type: object
                          x-kubernetes-validations:
                          - message: from must not be later than to; to cross midnight, use minutely.ranges or hourly.at
                            rule: '!has(self.from) || !has(self.to) || int(self.from.replace('':'', '''')) <= int(self.to.replace('':'',
                              ''''))'
                        maxItems: 10
                        minItems: 1
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: give every or ranges
                      rule: has(self.every) || has(self.ranges)
                    - message: ranges cannot be combined with every, from, to or restart
                      rule: '!has(self.ranges) || !(has(self.every) || has(self.from) || has(self.to) || has(self.restart))'
                    - message: from must not be later than to; to cross midnight, use minutely.ranges or hourly.at
                      rule: '!has(self.from) || !has(self.to) || int(self.from.replace('':'', '''')) <= int(self.to.replace('':'',
                        ''''))'
                  hourly:
                    description: Every so many hours, or at listed times of day.
                    properties:
                      every:
                        description: 'Hours between plan times. Default: 1.'
                        maximum: 744
                        minimum: 1
                        type: integer
                      from:
                        description: 'The earliest time of day; hours are counted from its hour. Default: 00:00.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                      to:
                        description: 'The latest time of day, inclusive. Default: 23:59.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                      minutes:
                        description: 'The minutes of each of those hours. Default: `from`''s minute.'
                        items:
                          maximum: 59
                          minimum: 0
                          type: integer
                        maxItems: 60
                        minItems: 1
                        type: array
                      restart:
                        description: Day (default) counts from `from` each day. Never counts elapsed hours from the first
                          hour that has one of `minutes` at or after the schedule's start.
                        enum:
                        - Day
                        - Never
                        type: string
                      at:
                        description: Times of day, in place of the other fields.
                        items:
                          maxLength: 5
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                            message: must be a time of day from 00:00 to 23:59
                        maxItems: 288
                        minItems: 1
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: at cannot be combined with every, from, to, minutes or restart
                      rule: '!has(self.at) || !(has(self.every) || has(self.from) || has(self.to) || has(self.minutes) ||
                        has(self.restart))'
                    - message: from must not be later than to; to cross midnight, use minutely.ranges or hourly.at
                      rule: '!has(self.from) || !has(self.to) || int(self.from.replace('':'', '''')) <= int(self.to.replace('':'',
                        ''''))'
                    - message: 'every above 24 needs restart: Never, or it would begin again each day'
                      rule: '!has(self.every) || self.every <= 24 || has(self.restart) && self.restart == ''Never'''
                  daily:
                    description: Every so many days.
                    properties:
                      every:
                        description: 'Days between plan times, counted from the date of the schedule''s start. Default: 1.'
                        maximum: 1000
                        minimum: 1
                        type: integer
                      at:
                        description: 'The time of day. Default: the time of the schedule''s start, else 00:00.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                    type: object
                  weekly:
                    description: On listed weekdays.
                    properties:
                      every:
                        description: 'Weeks between runs. Weeks are seven-day blocks counted from the date of the schedule''s
                          start. Default: 1.'
                        maximum: 520
                        minimum: 1
                        type: integer
                      days:
                        description: Weekdays, written Mon or Monday, in any case.
                        items:
                          maxLength: 9
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^(?i:(mon|fri|sun)(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|sat(urday)?)$')
                            message: must be a weekday such as Mon or Monday
                        maxItems: 7
                        minItems: 1
                        type: array
                      at:
                        description: 'The time of day. Default: the time of the schedule''s start, else 00:00.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                    required:
                    - days
                    type: object
                  monthly:
                    description: On listed days or working days of the month.
                    properties:
                      every:
                        description: 'Months between runs, counted from the month of the schedule''s start. Default: 1.'
                        maximum: 120
                        minimum: 1
                        type: integer
                      days:
                        description: 'Days of the month: 1 to 31, or -1 for the last, -2 for the one before. One that a month
                          lacks is passed over.'
                        items:
                          maximum: 31
                          minimum: -31
                          type: integer
                        maxItems: 62
                        minItems: 1
                        type: array
                      nthWorkdays:
                        description: 'Working days of the month, counted like `days`: the calendar''s, or Monday to Friday
                          without one.'
                        items:
                          maximum: 31
                          minimum: -31
                          type: integer
                        maxItems: 62
                        minItems: 1
                        type: array
                      at:
                        description: 'The time of day. Default: the time of the schedule''s start, else 00:00.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                          message: must be a time of day from 00:00 to 23:59
                    type: object
                    x-kubernetes-validations:
                    - message: give days or nthWorkdays
                      rule: has(self.days) || has(self.nthWorkdays)
                    - message: 'days and nthWorkdays have no 0: the first is 1 and the last is -1'
                      rule: '!(has(self.days) && 0 in self.days) && !(has(self.nthWorkdays) && 0 in self.nthWorkdays)'
                  cron:
                    description: Five fields, or @daily and the like, as in a CronJob; also L, 15W and 2#1. The zone is the
                      Job's timeZone.
                    maxLength: 256
                    minLength: 1
                    type: string
                  catchUp:
                    description: 'Which periods run after downtime: All (default), oldest first; only the Latest; or None
                      but those under five minutes late. The others are recorded as Missed.'
                    enum:
                    - All
                    - Latest
                    - None
                    type: string
                  fillOffDays:
                    description: 'Gives a weekly or monthly Job a dry-run instance on each of the other days. Default: false.'
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: give exactly one of minutely, hourly, daily, weekly, monthly and cron
                  rule: '(has(self.minutely) ? 1 : 0) + (has(self.hourly) ? 1 : 0) + (has(self.daily) ? 1 : 0) + (has(self.weekly)
                    ? 1 : 0) + (has(self.monthly) ? 1 : 0) + (has(self.cron) ? 1 : 0) == 1'
                - message: 'minutely.restart: Never needs a start to count from'
                  rule: has(self.start) || !(has(self.minutely) && has(self.minutely.restart) && self.minutely.restart ==
                    'Never')
                - message: 'hourly.restart: Never needs a start to count from'
                  rule: has(self.start) || !(has(self.hourly) && has(self.hourly.restart) && self.hourly.restart == 'Never')
                - message: daily.every above 1 needs a start to count from
                  rule: has(self.start) || !(has(self.daily) && has(self.daily.every) && self.daily.every > 1)
                - message: weekly.every above 1 needs a start to count from
                  rule: has(self.start) || !(has(self.weekly) && has(self.weekly.every) && self.weekly.every > 1)
                - message: monthly.every above 1 needs a start to count from
                  rule: has(self.start) || !(has(self.monthly) && has(self.monthly.every) && self.monthly.every > 1)
                - message: fillOffDays is for weekly and monthly schedules
                  rule: '!has(self.fillOffDays) || !self.fillOffDays || has(self.weekly) || has(self.monthly) || has(self.cron)'
              trigger:
                description: Runs the Job once for each message of a stream, in place of `schedule`.
                properties:
                  kafka:
                    description: Runs the Job once for each message of a Kafka topic.
                    properties:
                      connection:
                        description: A Secret of type tidewheel.dev/connection in this namespace.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                            or digit
                      topic:
                        description: The topic to read.
                        maxLength: 249
                        pattern: ^[A-Za-z0-9._-]+$
                        type: string
                      consumerGroup:
                        description: Where positions are committed, for lag tools; tidewheel.NAMESPACE.JOB by default.
                        maxLength: 249
                        minLength: 1
                        type: string
                    required:
                    - connection
                    - topic
                    type: object
                  dis:
                    description: Runs the Job once for each record of a DIS stream.
                    properties:
                      connection:
                        description: A Secret of type tidewheel.dev/connection in this namespace.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                            or digit
                      stream:
                        description: The stream to read.
                        maxLength: 64
                        pattern: ^[A-Za-z0-9_-]+$
                        type: string
                      consumerGroup:
                        description: The app under which positions are committed; derived from the namespace and the Job by
                          default.
                        maxLength: 249
                        minLength: 1
                        type: string
                    required:
                    - connection
                    - stream
                    type: object
                  startFrom:
                    description: 'Latest passes over the messages that come while the Job is suspended. Default: LastPosition.'
                    enum:
                    - LastPosition
                    - Latest
                    type: string
                  pollInterval:
                    description: 'How often an idle stream is asked for messages. Default: 1s.'
                    maxLength: 32
                    minLength: 2
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                      message: must be a duration such as 90s, 15m, 1h30m or 60d
                  onFailure:
                    description: 'Suspend takes no more messages until a failed instance is rerun, forced or deleted. Default:
                      Suspend.'
                    enum:
                    - Suspend
                    - Ignore
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give either kafka or dis
                  rule: has(self.kafka) != has(self.dis)
              suspend:
                description: 'Stops new periods, which are recorded as Missed, and new messages. Instances that are due go
                  on. Default: false.'
                type: boolean
              calendar:
                description: The SchedulingCalendar that tells working days from days off.
                properties:
                  name:
                    description: A SchedulingCalendar in the Job's namespace. While it is missing, the Job's periods wait.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                        or digit
                  nonWorkdays:
                    description: 'What becomes of a period on a day off. DryRun (default): it succeeds without a pod. Omit:
                      there is none. PreviousWorkday and NextWorkday, from daily up: its due time moves, and it keeps its
                      name and dates. A weekly or monthly Job must state this, unless it has only nthWorkdays.'
                    enum:
                    - DryRun
                    - Omit
                    - PreviousWorkday
                    - NextWorkday
                    type: string
                required:
                - name
                type: object
              mode:
                description: 'DryRun succeeds without a pod. Skip ends Skipped without one, which dependants treat as a failure.
                  Default: Normal.'
                enum:
                - Normal
                - DryRun
                - Skip
                type: string
              rules:
                description: 'Tried top to bottom when `mode` is Normal: the first that holds sets the mode of a run.'
                items:
                  properties:
                    name:
                      description: Shown in the status of the instances that the rule decides.
                      maxLength: 63
                      minLength: 1
                      type: string
                    when:
                      description: An expression, such as `dataDate | weekday in ['Sat', 'Sun']`.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    mode:
                      description: The mode where `when` holds. Default leaves the decision to the calendar.
                      enum:
                      - Normal
                      - DryRun
                      - Skip
                      - Default
                      type: string
                    enabled:
                      description: 'A rule that is not enabled is passed over. Default: true.'
                      type: boolean
                  required:
                  - name
                  - when
                  - mode
                  type: object
                maxItems: 10
                type: array
              dependencies:
                description: The Jobs whose periods each period of this one waits for.
                items:
                  properties:
                    job:
                      description: The upstream Job.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                          or digit
                    namespace:
                      description: The upstream's namespace, if it is another. The upstream's sharedWith must list this Job's,
                        or "*".
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                          or digit
                    rule:
                      description: 'Which upstream periods match. Natural (default): those of the same calendar day or, where
                        both Jobs are hourly or shorter, those since the previous period. Traditional: those of the period
                        just ended. Recent: the latest before the plan time.'
                      enum:
                      - Natural
                      - Traditional
                      - Recent
                      type: string
                    window:
                      description: The upstream periods that match, as a range around the plan time, in place of `rule`.
                      properties:
                        from:
                          description: 'Where the window begins, inclusive: an offset from the start of the plan time''s hour
                            (h), day (d), week (w) or month (mo). -1d is the start of yesterday.'
                          maxLength: 7
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^[-+]?[0-9]{1,4}(h|d|w|mo)$')
                            message: must be a number of hours, days, weeks or months, such as -2h, -1d, 0w or 1mo
                        until:
                          description: Where the window ends, exclusive, written like `from`. 0d is the start of today and
                            1d its end.
                          maxLength: 7
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^[-+]?[0-9]{1,4}(h|d|w|mo)$')
                            message: must be a number of hours, days, weeks or months, such as -2h, -1d, 0w or 1mo
                      required:
                      - from
                      - until
                      type: object
                    cyclesBack:
                      description: 'Takes what this Job waited for that many cycles ago. Default: 0.'
                      maximum: 30
                      minimum: 0
                      type: integer
                    require:
                      description: 'Which of the matched periods must succeed: the Last, All or Any. Default: All for a window,
                        for Traditional and between two minutely Jobs; otherwise Last.'
                      enum:
                      - Last
                      - All
                      - Any
                      type: string
                    onFailure:
                      description: 'When a required period ends without success: Wait (default) until it is rerun or forced,
                        Continue, or Cancel.'
                      enum:
                      - Wait
                      - Continue
                      - Cancel
                      type: string
                    afterPreviousCycle:
                      description: 'Also waits until the upstream''s periods of the cycle before have ended, whatever their
                        result. Default: false.'
                      type: boolean
                  required:
                  - job
                  type: object
                  x-kubernetes-validations:
                  - message: give either rule or window
                    rule: '!has(self.rule) || !has(self.window)'
                maxItems: 100
                type: array
              sharedWith:
                description: The namespaces whose Jobs may depend on this one, or "*" for all.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    message: must be '*' or a name of lower-case letters, digits and '-', starting and ending with a letter
                      or digit
                maxItems: 100
                type: array
              crossCycle:
                description: 'SelfDependent waits for the period before to succeed. LatestOnly cancels older periods that
                  have not started. Default: Independent.'
                enum:
                - Independent
                - SelfDependent
                - LatestOnly
                type: string
              concurrency:
                description: 'How many instances run at once. At 1, live periods run in order. Default: 1.'
                maximum: 128
                minimum: 1
                type: integer
              requireConfirmation:
                description: 'Holds every run until its instance is patched with `confirmed: true`. Default: false.'
                type: boolean
              waitForObjects:
                description: Objects in S3-compatible stores that must exist before a run starts.
                items:
                  properties:
                    connection:
                      description: A Secret of type tidewheel.dev/connection in this namespace.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                          or digit
                    object:
                      description: s3://BUCKET/KEY, which may hold {{ expressions }}. A trailing * matches a prefix.
                      maxLength: 2048
                      pattern: ^s3://.+$
                      type: string
                    interval:
                      description: 'How often to look. Default: 1m.'
                      maxLength: 32
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                        message: must be a duration such as 90s, 15m, 1h30m or 60d
                    timeout:
                      description: Fails the instance this long after it reached this gate. None by default.
                      maxLength: 32
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                        message: must be a duration such as 90s, 15m, 1h30m or 60d
                  required:
                  - connection
                  - object
                  type: object
                maxItems: 20
                type: array
              deadline:
                description: A live period that is unfinished this long after its plan time turns Late, and goes on.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                  message: must be a duration such as 90s, 15m, 1h30m or 60d
              runTimeout:
                description: Fails a run this long after its start, whatever it is doing or waiting for. None by default.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                  message: must be a duration such as 90s, 15m, 1h30m or 60d
              expireAfter:
                description: Cancels a run that has waited this long, or Never. The default is the operator's --expire-after,
                  60d.
                maxLength: 32
                minLength: 2
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^(Never|([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?)$')
                  message: must be Never or a duration such as 90s, 15m, 1h30m or 60d
              nodes:
                description: The steps of a run, as a graph. Without it the Job is one node, `main`.
                items:
                  properties:
                    template:
                      description: A pod template, as in a batch/v1 Job. It is never templated, and `restartPolicy` is always
                        Never.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    container:
                      description: 'A container, laid over the template''s first: fields replace, `env` and `volumeMounts`
                        merge by name.'
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    parameters:
                      description: Environment variables whose values may hold {{ expressions }}. A node's are merged over
                        the Job's.
                      maxProperties: 64
                      type: object
                      additionalProperties:
                        maxLength: 32768
                        type: string
                    timeout:
                      description: The limit on an attempt, from when its container starts. None by default.
                      maxLength: 32
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                        message: must be a duration such as 90s, 15m, 1h30m or 60d
                    startTimeout:
                      description: Fails an attempt whose pod is refused or cannot start for this long; 15m by default.
                      maxLength: 32
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                        message: must be a duration such as 90s, 15m, 1h30m or 60d
                    retry:
                      description: Further attempts after a failure. Without it there is one attempt.
                      properties:
                        limit:
                          description: 'How many more attempts follow a failed one. Default: 1.'
                          maximum: 100
                          minimum: 0
                          type: integer
                        interval:
                          description: 'The pause before each of them. Default: 120s.'
                          maxLength: 32
                          minLength: 2
                          type: string
                          x-kubernetes-validations:
                          - rule: self.matches(r'^([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?$')
                            message: must be a duration such as 90s, 15m, 1h30m or 60d
                        onTimeout:
                          description: 'Whether an attempt that ran past `timeout` is retried too. Default: false.'
                          type: boolean
                      type: object
                    onFailure:
                      description: 'What a failed node does to its run: Fail (the default), SkipDependents, Ignore or Pause.'
                      enum:
                      - Fail
                      - SkipDependents
                      - Ignore
                      - Pause
                      type: string
                    taskGroup:
                      description: The TaskGroup in which each running node takes a slot.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                          or digit
                    name:
                      description: The node's name, unique in the Job.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        message: must be a name of lower-case letters, digits and '-', starting and ending with a letter or
                          digit
                    after:
                      description: The nodes that must be done before this one starts.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 200
                      type: array
                    when:
                      description: An expression. Where it is false the node is passed over, and those after it go on.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    mode:
                      description: 'DryRun succeeds without a pod. Skip leaves out this node and those after it, and the run
                        ends Skipped. Default: Normal.'
                      enum:
                      - Normal
                      - DryRun
                      - Skip
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 200
                minItems: 1
                type: array
              priority:
                description: 'Higher goes first in a task group''s queue. Default: 0.'
                maximum: 1000000
                minimum: -1000000
                type: integer
              retention:
                description: How many finished instances stay. The outcomes of the others stay in the JobHistory.
                properties:
                  succeeded:
                    description: 'How many succeeded instances stay as objects. Default: 3.'
                    maximum: 10000
                    minimum: 0
                    type: integer
                  failed:
                    description: 'How many failed, canceled and skipped instances stay as objects. Default: 10.'
                    maximum: 10000
                    minimum: 0
                    type: integer
                  runs:
                    description: 'How many runs the JobHistory keeps, with their times, results and who steered them. Default:
                      100.'
                    maximum: 1000
                    minimum: 0
                    type: integer
                type: object
              logURL:
                description: A link to a run's logs in your log store, with `{{ }}` for `instance`, `run`, `startedAt` and
                  the like.
                maxLength: 2048
                minLength: 1
                type: string
              previousNames:
                description: Earlier names of this Job, whose history it takes over. It makes no period while one of those
                  Jobs exists.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter
                      or digit
                maxItems: 10
                type: array
            type: object
            x-kubernetes-validations:
            - message: 'give container, template or nodes: the Job has nothing to run'
              rule: has(self.container) || has(self.template) || has(self.nodes)
            - message: 'dependencies needs schedule: periods are matched by plan time'
              rule: '!has(self.dependencies) || size(self.dependencies) == 0 || has(self.schedule)'
            - message: give either schedule or trigger
              rule: '!has(self.trigger) || !has(self.schedule)'
            - message: 'calendar cannot go with trigger: a day off would lose messages'
              rule: '!has(self.trigger) || !has(self.calendar)'
            - message: 'crossCycle cannot go with trigger: at concurrency: 1, messages run in order'
              rule: '!has(self.trigger) || !has(self.crossCycle) || self.crossCycle == ''Independent'''
            - message: 'a weekly or monthly Job must state calendar.nonWorkdays: DryRun, Omit, PreviousWorkday or NextWorkday'
              rule: '!has(self.calendar) || has(self.calendar.nonWorkdays) || !has(self.schedule) || !(has(self.schedule.weekly)
                || has(self.schedule.monthly) && has(self.schedule.monthly.days))'
            - message: 'calendar.nonWorkdays: PreviousWorkday and NextWorkday need a daily or longer schedule; use DryRun
                or Omit'
              rule: '!has(self.calendar) || !has(self.calendar.nonWorkdays) || self.calendar.nonWorkdays in [''DryRun'', ''Omit'']
                || !has(self.schedule) || !(has(self.schedule.minutely) || has(self.schedule.hourly))'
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
              schedule:
                description: The schedule in words.
                type: string
              nextPlanTime:
                description: The plan time of the next period.
                type: string
              recurrence:
                description: The recurrence in force, as JSON. An edit applies from when it is recorded here.
                type: string
              suspended:
                description: Whether `suspend` is in force.
                type: boolean
              jobHistory:
                description: The JobHistory that holds all of its periods, and its last runs.
                type: string
              troubledAt:
                description: When a period or a run last failed, was interrupted, or could not be accounted for.
                type: string
              since:
                description: Periods up to this time precede the Job, and are Missed until they are backfilled.
                type: string
              through:
                description: Periods up to this time are on record.
                type: string
              history:
                description: The latest periods that have ended, as up to 20 spans of plan time with one outcome each.
                items:
                  properties:
                    from:
                      description: The first plan time.
                      type: string
                    to:
                      description: The last plan time.
                      type: string
                    outcome:
                      description: How each period of the span ended.
                      type: string
                    recurrence:
                      description: The entry of `recurrences` that gives its periods.
                      type: integer
                  type: object
                type: array
              pending:
                description: The periods that are due and have not ended, as up to 20 spans.
                items:
                  properties:
                    from:
                      description: The first plan time.
                      type: string
                    to:
                      description: The last plan time.
                      type: string
                    outcome:
                      description: How each period of the span ended.
                      type: string
                    recurrence:
                      description: The entry of `recurrences` that gives its periods.
                      type: integer
                  type: object
                type: array
              recurrences:
                description: The recurrences that the spans refer to.
                items:
                  type: string
                type: array
              trigger:
                description: The connection to the Job's stream, and its positions.
                properties:
                  state:
                    description: Connecting, Connected, Held, Suspending, Suspended, Failing or Stalled.
                    type: string
                  reason:
                    description: The cause of the state, as one word.
                    type: string
                  message:
                    description: The cause of the state, for people.
                    type: string
                  lag:
                    description: Messages in the stream that have no instance yet.
                    type: integer
                  stream:
                    description: The kind and name of the stream.
                    type: string
                  streamId:
                    description: Tells it from an earlier stream of the same name.
                    type: string
                  partitions:
                    description: How far each partition has been taken.
                    items:
                      properties:
                        partition:
                          description: The partition's number.
                          type: integer
                        position:
                          description: The first offset that has no instance yet.
                          type: integer
                        ahead:
                          description: Later offsets, as first-last, that are dealt with already.
                          items:
                            type: string
                          type: array
                        passingFrom:
                          description: 'Under startFrom: Latest, the offset at which the Job was suspended.'
                          type: integer
                      type: object
                    type: array
                  restored:
                    description: The positions are from a copy, so later messages may have run elsewhere.
                    type: boolean
                type: object
                x-kubernetes-map-type: atomic
              revision:
                description: The ControllerRevision that holds what the next run will execute.
                type: string
              revisions:
                description: Earlier ControllerRevisions, until no run uses them.
                items:
                  type: string
                type: array
            type: object
