# @package trainer.logger
name: CSVLogger
