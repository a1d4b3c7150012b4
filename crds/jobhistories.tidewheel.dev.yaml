apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobhistories.tidewheel.dev
spec:
  group: tidewheel.dev
  scope: Namespaced
  names:
    kind: JobHistory
    listKind: JobHistoryList
    plural: jobhistories
    singular: jobhistory
    shortNames:
    - jh
    categories:
    - tidewheel
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Job
      type: string
      jsonPath: .spec.job
    - name: Since
      type: string
      jsonPath: .spec.since
    - name: Through
      type: string
      jsonPath: .spec.through
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Page of
      type: string
      jsonPath: .spec.pageOf
      priority: 1
    schema:
      openAPIV3Schema:
        description: What became of a Job's periods, and its last runs. The operator writes it, and it outlives the Job.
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
                description: The Job whose history this is. The Job need not exist.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  message: must be a name of lower-case letters, digits, '-' and '.', starting and ending with a letter or
                    digit
              format:
                description: 'The version of the encoding. Default: 1.'
                type: integer
              periods:
                description: Plan times with their outcomes, packed.
                type: string
              runs:
                description: Runs, packed. `tidewheel history` lists them.
                type: string
              failures:
                description: What has failed in the last seven days, packed. `tidewheel status` lists it.
                type: string
              pageOf:
                description: 'Set on a page, which holds only older periods or runs: the JobHistory that it belongs to.'
                type: string
              periodPages:
                description: The pages with older periods, each as its name and the Unix time from which it holds them.
                items:
                  type: string
                type: array
              periodsFrom:
                description: The time from which `periods` holds them, if there are pages.
                type: string
              runPages:
                description: The pages with older runs, oldest first, each as its name and its number of runs.
                items:
                  type: string
                type: array
              since:
                description: Periods up to this time precede the history, and are Missed until they are backfilled.
                type: string
              through:
                description: Periods up to this time are on record.
                type: string
              recurrence:
                description: The recurrence in force, as JSON.
                type: string
              appliedAt:
                description: When that came into force, or the monthly schedule whose month it took over.
                type: string
              suspended:
                description: Whether `suspend` is in force. Absent until the Job has had a valid spec.
                type: boolean
              stream:
                description: The positions in the stream of the Job's trigger, as JSON.
                type: string
              jobUid:
                description: The UID of the Job that it last served.
                type: string
              ownUid:
                description: Its own UID. Another one shows that it was restored from a copy.
                type: string
              sentAt:
                description: When it was first written, until it has `ownUid`. A much later creation likewise shows a copy.
                type: string
              previousNames:
                description: The Jobs whose history it has taken over.
                items:
                  type: string
                type: array
              jobDeletedAt:
                description: When the Job was deleted.
                type: string
              expiresAt:
                description: When it will be deleted, unless a Job takes it up.
                type: string
              restoredAt:
                description: When it was restored, until a Job takes it up.
                type: string
              restoredThrough:
                description: When it was last restored. A period that an edit moves to before this time may have run elsewhere.
                type: string
              snapshotRestoredAt:
                description: When it was marked as restored from an etcd snapshot.
                type: string
              backfills:
                description: Digests of the names of the last 100 Backfills that have been planned for the Job and still exist.
                items:
                  type: string
                type: array
              restoredBackfills:
                description: Those that were there when it was copied. A Backfill of such a name does not run.
                items:
                  type: string
                type: array
              reruns:
                description: The reruns and backfilled runs under way, each as its plan time in Unix seconds and its number.
                items:
                  type: string
                type: array
              troubledAt:
                description: When a period or a run last failed, was interrupted, or could not be accounted for.
                type: string
              gapFrom:
                description: The first period that was last recorded as Missed or Unknown for a deletion or a restore.
                type: string
              gapRecordedAt:
                description: When that was.
                type: string
            required:
            - job
            type: object
    selectableFields:
    - jsonPath: .spec.job
