apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taskgroups.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: TaskGroup
    listKind: TaskGroupList
    plural: taskgroups
    singular: taskgroup
    shortNames:
    - tg
    categories:
    - tidewheel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Limit
      type: integer
      jsonPath: .spec.limit
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Queued
      type: integer
      jsonPath: .status.queued
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Description
      type: string
      jsonPath: .spec.description
      priority: 1
    schema:
      openAPIV3Schema:
        description: A cap on the nodes that run at once across every Job that names it.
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
              limit:
                description: How many nodes run at once across everything that names the group. 0 holds them all.
                maximum: 100000
                minimum: 0
                type: integer
              description:
                description: What the group protects, shown in listings.
                maxLength: 1024
                type: string
            required:
            - limit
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
              running:
                description: Nodes that hold a slot.
                type: integer
              queued:
                description: Nodes that wait for one.
                type: integer
            type: object
