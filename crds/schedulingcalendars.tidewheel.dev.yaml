apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingcalendars.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: SchedulingCalendar
    listKind: SchedulingCalendarList
    plural: schedulingcalendars
    singular: schedulingcalendar
    shortNames:
    - cal
    categories:
    - tidewheel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    schema:
      openAPIV3Schema:
        description: Working days, days off and tagged dates, for the Jobs that name it.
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
              workweek:
                description: 'The weekdays that are working days. Default: those of the country or market on each date, or
                  else Mon to Fri.'
                items:
                  maxLength: 9
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^(?i:(mon|fri|sun)(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|sat(urday)?)$')
                    message: must be a weekday such as Mon or Monday
                maxItems: 7
                type: array
              publicHolidays:
                description: The public holidays of a country or market.
                properties:
                  country:
                    description: An ISO 3166 country code, such as CN or DE. The country's make-up workdays come with its
                      holidays.
                    maxLength: 3
                    minLength: 2
                    type: string
                  subdivision:
                    description: A state or province of the country, such as BY.
                    maxLength: 64
                    minLength: 1
                    type: string
                  market:
                    description: A financial market, such as NYSE or ECB, in place of a country.
                    maxLength: 16
                    minLength: 2
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give either country or market
                  rule: has(self.country) != has(self.market)
                - message: subdivision needs country
                  rule: '!has(self.subdivision) || has(self.country)'
              holidays:
                description: 'Days off: dates, or inclusive ranges such as 2027-02-05..2027-02-12. They beat workweek and
                  publicHolidays.'
                items:
                  maxLength: 22
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}(\.\.[0-9]{4}-[0-9]{2}-[0-9]{2})?$')
                    message: must be a date such as 2027-02-05, or a range such as 2027-02-05..2027-02-12
                maxItems: 5000
                type: array
              workdays:
                description: Working days, written like holidays. They beat everything else.
                items:
                  maxLength: 22
                  type: string
                  x-kubernetes-validations:
                  - rule: self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}(\.\.[0-9]{4}-[0-9]{2}-[0-9]{2})?$')
                    message: must be a date such as 2027-02-05, or a range such as 2027-02-05..2027-02-12
                maxItems: 5000
                type: array
              tags:
                description: Named sets of dates, written like holidays, for the hasTag filter of expressions.
                maxProperties: 100
                type: object
                additionalProperties:
                  items:
                    maxLength: 22
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}(\.\.[0-9]{4}-[0-9]{2}-[0-9]{2})?$
                    type: string
                  maxItems: 5000
                  type: array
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
            type: object
