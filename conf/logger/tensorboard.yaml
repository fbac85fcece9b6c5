# @package trainer.logger
name: TensorBoardLogger
