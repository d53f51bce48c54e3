/* Where StarPU and its tools look for this user's performance models. */
#ifndef CLEAVE_SCHEDULER_STARPU_MODEL_FOLDER_H
#define CLEAVE_SCHEDULER_STARPU_MODEL_FOLDER_H

/* Of StarPU's model files, in 1.3 and 1.4. */
#define MODEL_FORMAT "45"

/* Below the folder. */
#define MODEL_SUBFOLDER "codelets/" MODEL_FORMAT

/* Opens the folder, having made it and its subfolder if they were missing. -1 on any failure. */
int model_folder_open(void);

#endif
